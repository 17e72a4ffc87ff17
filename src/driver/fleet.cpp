#include "driver/fleet.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "schedule/explain.h"

namespace winnow::driver {

Fleet::Fleet(const config::Sweep& sweep, Seconds now) : sweep_(sweep) {
  on_edit();
  for (const NodeId node : hosts_) set_phase(node, Phase::kPending, "", now);
}

void Fleet::on_edit() {
  elastic_ =
      std::ranges::any_of(sweep_.pools, [](auto& pool) { return pool.elasticity.has_value(); });
  counts_.resize(sweep_.pools.size());
  for (ShapeId shape; shape.index() < cluster_.shape_count(); ++shape.value)
    outdated_.insert(shape);
  for (const config::Request& request : sweep_.resources.requests()) need_of(request);
  first_need_ = need_of(sweep_.resources.requests().front());
  drain_and_resize();
  std::set<std::string> known;
  for (const NodeId node : hosts_) known.insert(member(node).offer.name);
  for (const config::HostRef host_ref : config::fixed_hosts(sweep_.pools)) {
    const std::string& name = sweep_.pools[host_ref.pool].engine.hosts[host_ref.host].name;
    if (known.contains(name)) continue;
    change(hosts_.emplace_back(add(host_ref))).offer.name = name;
  }
  misfits_.clear();
  most_at_once_.clear();
  divide_jobs();
}

// Of an elastic pool that has more nodes than it now may, those with the highest ids go.
void Fleet::drain_and_resize() {
  std::vector<std::int64_t> kept(sweep_.pools.size());
  for (NodeId node; node.index() < members_.size(); ++node.value) {
    Member& member = change(node);
    const config::Pool& pool = pool_of(node);
    if (pool.elasticity) {
      member.is_drained = member.phase == Phase::kReady &&
                          ++kept[member.host_ref.pool] > pool.elasticity->max_nodes;
    } else {
      member.is_drained = pool.engine.hosts[member.host_ref.host].is_drained;
      if (member.next_offer)
        member.next_offer = config::make_offer(pool, member.offer.name, member.hardware);
      if (member.known && !member.next_offer) {
        member.offer = config::make_offer(pool, member.offer.name, member.hardware);
        cluster_.resize(node, member.offer.capacity);
      }
    }
    open_or_close(node);
  }
  workers_per_cpu_ = -1;  // This has `divide_jobs` set every node's share.
}

NodeId Fleet::add(config::HostRef host_ref) {
  const NodeId node = cluster_.add_node({});
  members_.push_back({host_ref, {}});
  ++counts_[host_ref.pool][static_cast<std::size_t>(Phase::kAbsent)];
  open_or_close(node);
  return node;
}

NodeId Fleet::add_member(std::size_t pool) {
  const NodeId node = add({pool, 0});
  change(node).next_offer = config::make_offer(sweep_.pools[pool], "", {});
  install_offer(node);
  return node;
}

void Fleet::set_phase(NodeId node, Phase phase, std::string note, Seconds now) {
  Member& member = change(node);
  auto& counts = counts_[member.host_ref.pool];
  --counts.at(static_cast<std::size_t>(std::exchange(member.phase, phase)));
  ++counts.at(static_cast<std::size_t>(phase));
  member.since = now;
  member.note = std::move(note);
  member.next_folders.reset();
  if (phase == Phase::kAbsent) set_conditions(node, {});
  if (phase == Phase::kAbsent && !is_host(node)) member.is_drained = false;
  open_or_close(node);
}

void Fleet::describe_pending(NodeId node, std::string name, std::string reason) {
  Member& member = change(node);
  member.offer.name = std::move(name);
  member.note = std::move(reason);
}

void Fleet::join(NodeId node, config::Offer offer, protocol::Joined joined, Seconds now) {
  Member& member = change(node);
  member.address = std::move(joined.address);
  member.hardware = std::move(joined.hardware);
  member.next_offer = std::move(offer);
  set_phase(node, Phase::kStarting, "", now);
  if (is_idle(node)) install_offer(node);
}

void Fleet::make_ready(NodeId node, protocol::Ready folders, Seconds now) {
  change(node).folders = std::move(folders);
  change(node).is_fresh = true;
  if (is_idle(node)) install_offer(node);
  set_phase(node, Phase::kReady, "", now);
}

void Fleet::install_offer(NodeId node) {
  Member& member = change(node);
  auto offer = std::exchange(member.next_offer, std::nullopt);
  if (!offer) return;
  member.offer = std::move(*offer);
  member.known = true;
  cluster_.set_capacity(node, member.offer.capacity);
  cluster_.set_share(node, share_of(member.offer.capacity));
  set_conditions(node, member.conditions);
  if (is_host(node)) misfits_.clear();
}

void Fleet::set_conditions(NodeId node, protocol::Conditions conditions) {
  Member& member = change(node);
  const auto& gpus = member.offer.capacity.gpus;
  for (std::size_t device = 0; device < gpus.size(); ++device) {
    const auto busy =
        std::ranges::count(conditions.busy_gpus, gpus[device].id, &protocol::BusyGpu::id);
    cluster_.block_device(node, device, busy > 0);
  }
  member.conditions = std::move(conditions);
  open_or_close(node);
}

void Fleet::quarantine(NodeId node, bool is_quarantined) {
  change(node).is_quarantined = is_quarantined;
  open_or_close(node);
}

bool Fleet::takes_trials(NodeId node) const {
  const Member& one = member(node);
  return one.phase == Phase::kReady && !one.conditions.low_memory &&
         one.conditions.shortage.empty() && !one.is_quarantined && !one.is_drained;
}

void Fleet::open_or_close(NodeId node) {
  const bool open = takes_trials(node);
  if (open != cluster_.is_open(node)) cluster_.set_open(node, open);
  if (!is_host(node)) return;
  most_at_once_.clear();
  divide_jobs();
}

void Fleet::divide_jobs() {
  std::int64_t workers = 0;
  for (const config::Request& request : sweep_.resources.requests()) {
    if (request.shape.cpus.units == 0) workers = std::max(workers, request.shape.workers);
  }
  const bool divides = workers > 0 && !has_one_node();
  if (!divides && workers_per_cpu_ == 0) return;
  double cpus = 0;
  for (const config::Pool& pool : sweep_.pools) {
    if (pool.elasticity)
      cpus += pool.engine.cpus.real() * static_cast<double>(pool.elasticity->max_nodes);
  }
  for (const NodeId node : hosts_) {
    const bool counts = cluster_.is_open(node) || member(node).phase == Phase::kStarting;
    if (counts) cpus += member(node).offer.capacity.cpus.real();
  }
  const double jobs =
      static_cast<double>(sweep_.limits.jobs.value_or(1)) * static_cast<double>(workers);
  double ratio = cpus > 0 ? std::max(jobs / cpus, 1.0) : 1;
  if (!divides) ratio = 0;
  if (std::exchange(workers_per_cpu_, ratio) == ratio) return;
  for (NodeId node; node.index() < members_.size(); ++node.value) {
    cluster_.set_share(node, share_of(member(node).offer.capacity));
  }
}

std::int64_t Fleet::share_of(const schedule::Capacity& capacity) const {
  if (workers_per_cpu_ <= 0) return std::numeric_limits<std::int64_t>::max();
  return std::llround(
      std::min(std::ceil(capacity.cpus.real() * workers_per_cpu_), Amount::kLargest));
}

void Fleet::add_worker(NodeId node, WorkerId worker) {
  change(node).workers.push_back(worker);
}

void Fleet::remove_worker(NodeId node, WorkerId worker) {
  std::erase(change(node).workers, worker);
  change(node).is_fresh = false;
}

Fleet::Member& Fleet::change(NodeId node) {
  note_change(node);
  return members_[node.index()];
}

void Fleet::note_change(NodeId node) {
  if (!std::exchange(members_.at(node.index()).changed, true)) changes_.push_back(node);
}

std::vector<NodeId> Fleet::take_changes() {
  for (const NodeId node : changes_) members_[node.index()].changed = false;
  return std::exchange(changes_, {});
}

Need Fleet::need_of(const Table& params, Alone alone) {
  if (alone == Alone::kNo && !sweep_.resources.varies()) return first_need_;
  config::Request request = sweep_.resources.request_for(params);
  schedule::Shape& shape = request.shape;
  shape.is_alone = alone == Alone::kOnItsNode;
  if (alone == Alone::kOnItsGpu && shape.auto_gpu != schedule::AutoGpu::kNo)
    shape.auto_gpu = schedule::AutoGpu::kWhole;
  if (alone == Alone::kOnItsGpu && shape.shares_gpu() && shape.workers == 1)
    shape.gpus = Amount::whole(1);
  return need_of(request);
}

Need Fleet::need_of(const config::Request& request) {
  const ShapeId shape = cluster_.add_shape(request.shape);
  outdated_.erase(shape);
  return {shape, request.cpus_given,
          request.pin && request.cpus_given && request.shape.cpus.is_whole(),
          request.enforce_memory ? std::optional(request.shape.memory) : std::nullopt};
}

std::optional<ShapeId> Fleet::only_shape() const {
  return sweep_.resources.varies() ? std::nullopt : std::optional(first_need_.shape);
}

schedule::Placement Fleet::place_on(NodeId node, ShapeId shape,
                                    const std::vector<std::vector<std::string>>& gpus) {
  const std::vector<Gpu>& all = member(node).offer.capacity.gpus;
  std::vector<schedule::Devices> devices;
  for (const std::vector<std::string>& ids : gpus) {
    devices.emplace_back();
    for (const std::string& id : ids) {
      const auto gpu = std::ranges::find(all, id, &Gpu::id);
      if (gpu == all.end()) return {};
      devices.back().push_back(static_cast<std::size_t>(gpu - all.begin()));
    }
  }
  return cluster_.place_on(node, shape, devices);
}

std::int64_t Fleet::count(Phase phase) const {
  std::int64_t total = 0;
  for (std::size_t pool = 0; pool < counts_.size(); ++pool) total += count(pool, phase);
  return total;
}

bool Fleet::has_open_node() const {
  for (NodeId node; node.index() < members_.size(); ++node.value) {
    if (cluster_.is_open(node)) return true;
  }
  return false;
}

bool Fleet::has_room() {
  for (ShapeId shape; shape.index() < cluster_.shape_count(); ++shape.value) {
    if (is_in_use(shape) && cluster_.has_room(shape)) return true;
  }
  return false;
}

const std::string& Fleet::misfit(ShapeId shape) {
  const auto [entry, is_new] = misfits_.try_emplace(shape);
  if (!is_new) return entry->second;
  if (const auto all = kinds(std::bind_front(&Fleet::all_of, this))) {
    entry->second = schedule::explain_misfit(cluster_.shape(shape), *all);
  }
  return entry->second;
}

std::int64_t Fleet::most_at_once(ShapeId shape) {
  const auto [entry, is_new] = most_at_once_.try_emplace(shape);
  if (!is_new) return entry->second;
  constexpr std::int64_t kMostCounted = 100'000;
  const auto usable = kinds([this](config::HostRef host_ref, std::optional<NodeId> host) {
    return host && !cluster_.is_open(*host) ? 0 : all_of(host_ref, host);
  });
  const schedule::Shape& needs = cluster_.shape(shape);
  const std::int64_t room = usable ? schedule::room_in(*usable, needs, kMostCounted) : 0;
  return entry->second = std::max<std::int64_t>(room / needs.workers, 1);
}

std::int64_t Fleet::all_of(config::HostRef host_ref, std::optional<NodeId> host) const {
  if (host) return member(*host).is_drained ? 0 : 1;
  return sweep_.pools[host_ref.pool].max_nodes.value_or(0);
}

std::optional<std::vector<schedule::NodeKind>> Fleet::kinds(const NodeCounts& counts) const {
  std::vector<schedule::NodeKind> all;
  for (const NodeId node : hosts_) {
    const Member& host = member(node);
    if (counts(host.host_ref, node) == 0) continue;
    if (!host.known) return std::nullopt;
    all.push_back({host.offer.name, host.offer.capacity});
  }
  for (std::size_t pool = 0; pool < sweep_.pools.size(); ++pool) {
    const std::int64_t count = sweep_.pools[pool].elasticity ? counts({pool, 0}, std::nullopt) : 0;
    if (count > 0) all.emplace_back(config::planned_nodes(sweep_.pools[pool])).count = count;
  }
  return all;
}

std::vector<std::string> Fleet::gpu_ids(const schedule::Grant& grant) const {
  std::vector<std::string> ids;
  ids.reserve(grant.devices.size());
  for (const std::size_t device : grant.devices) {
    ids.push_back(member(grant.node).offer.capacity.gpus[device].id);
  }
  return ids;
}

void Fleet::check_invariants() const {
  decltype(counts_) counts(counts_.size());
  for (NodeId node; node.index() < members_.size(); ++node.value) {
    const Member& one = member(node);
    ++counts[one.host_ref.pool].at(static_cast<std::size_t>(one.phase));
    ensure(cluster_.is_open(node) == takes_trials(node), "the open nodes are those fit for trials");
    ensure(std::ranges::count(changes_, node) == (one.changed ? 1 : 0), "a change is listed once");
  }
  ensure(counts == counts_, "the nodes are counted by their phases");
}

}  // namespace winnow::driver
