#include "driver/fleet.h"

#include <algorithm>

#include "schedule/explain.h"

namespace winnow::driver {

Fleet::Fleet(const config::Sweep& sweep, Seconds now)
    : sweep_(sweep),
      elastic_(
          std::ranges::any_of(sweep.pools, [](auto& pool) { return pool.elasticity.has_value(); })),
      counts_(sweep.pools.size()),
      first_need_(need_of(sweep.resources.requests().front())) {
  for (const config::Request& request : sweep.resources.requests())
    cluster_.add_shape(request.shape);
  for (const config::Seat seat : config::fixed_seats(sweep.pools)) {
    const NodeId node = add(seat);
    change(node).offer.name = sweep.pools[seat.pool].engine.hosts[seat.host].name;
    set_phase(node, Phase::kPending, "", now);
  }
  hosts_ = members_.size();
}

NodeId Fleet::add(config::Seat seat) {
  const NodeId node = cluster_.add_node({});
  members_.push_back({seat, {}});
  ++counts_[seat.pool][static_cast<std::size_t>(Phase::kAbsent)];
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
  auto& counts = counts_[member.seat.pool];
  --counts.at(static_cast<std::size_t>(std::exchange(member.phase, phase)));
  ++counts.at(static_cast<std::size_t>(phase));
  member.since = now;
  member.note = std::move(note);
  if (phase == Phase::kAbsent) set_conditions(node, {});
  open_or_close(node);
}

void Fleet::describe_pending(NodeId node, std::string name, std::string reason) {
  Member& member = change(node);
  member.offer.name = std::move(name);
  member.note = std::move(reason);
}

void Fleet::join(NodeId node, config::Offer offer, std::string address, Seconds now) {
  Member& member = change(node);
  member.address = std::move(address);
  member.next_offer = std::move(offer);
  set_phase(node, Phase::kStarting, "", now);
  if (is_idle(node)) install_offer(node);
}

void Fleet::make_ready(NodeId node, protocol::Ready folders, Seconds now) {
  change(node).folders = std::move(folders);
  install_offer(node);
  set_phase(node, Phase::kReady, "", now);
}

void Fleet::install_offer(NodeId node) {
  Member& member = change(node);
  auto offer = std::exchange(member.next_offer, std::nullopt);
  if (!offer) return;
  member.offer = std::move(*offer);
  member.known = true;
  cluster_.set_capacity(node, member.offer.capacity);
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

void Fleet::bench(NodeId node, bool benched) {
  change(node).benched = benched;
  open_or_close(node);
}

void Fleet::open_or_close(NodeId node) {
  const Member& one = member(node);
  const bool open = one.phase == Phase::kReady && !one.conditions.low_memory && !one.benched;
  if (open != cluster_.is_open(node)) cluster_.set_open(node, open);
}

void Fleet::add_worker(NodeId node, WorkerId worker) {
  change(node).workers.push_back(worker);
}

void Fleet::remove_worker(NodeId node, WorkerId worker) {
  std::erase(change(node).workers, worker);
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

Need Fleet::need_of(const Table& params) {
  const config::Resources& resources = sweep_.resources;
  return resources.varies() ? need_of(resources.request_for(params)) : first_need_;
}

Need Fleet::need_of(const config::Request& request) {
  return {cluster_.add_shape(request.shape), request.cpus_given,
          request.pin && request.cpus_given && request.shape.cpus.is_whole(),
          request.enforce_memory ? std::optional(request.shape.memory) : std::nullopt};
}

std::optional<ShapeId> Fleet::only_shape() const {
  return sweep_.resources.varies() ? std::nullopt : std::optional(first_need_.shape);
}

std::int64_t Fleet::count(Phase phase) const {
  std::int64_t total = 0;
  for (std::size_t pool = 0; pool < counts_.size(); ++pool) total += count(pool, phase);
  return total;
}

bool Fleet::has_room() {
  for (ShapeId shape; shape.index() < cluster_.shape_count(); ++shape.value) {
    if (cluster_.has_room(shape)) return true;
  }
  return false;
}

const std::string& Fleet::misfit(ShapeId shape) {
  const auto [entry, is_new] = misfits_.try_emplace(shape);
  if (is_new) entry->second = misfit_among(shape, [](auto, auto) { return true; });
  return entry->second;
}

std::string Fleet::misfit_among(
    ShapeId shape, const std::function<bool(config::Seat, std::optional<NodeId>)>& counts) const {
  std::vector<schedule::NodeKind> kinds;
  for (NodeId node; is_host(node); ++node.value) {
    const Member& host = member(node);
    if (!counts(host.seat, node)) continue;
    if (!host.known) return "";
    kinds.push_back({host.offer.name, host.offer.capacity});
  }
  for (std::size_t pool = 0; pool < sweep_.pools.size(); ++pool) {
    if (sweep_.pools[pool].elasticity && counts({pool, 0}, std::nullopt)) {
      kinds.push_back(config::planned_nodes(sweep_.pools[pool]));
    }
  }
  return schedule::explain_misfit(cluster_.shape(shape), kinds);
}

std::vector<std::string> Fleet::gpu_ids(const schedule::Grant& grant) const {
  std::vector<std::string> ids;
  ids.reserve(grant.devices.size());
  for (const std::size_t device : grant.devices) {
    ids.push_back(member(grant.node).offer.capacity.gpus[device].id);
  }
  return ids;
}

}  // namespace winnow::driver
