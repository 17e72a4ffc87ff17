#include "driver/status_builder.h"

#include <algorithm>
#include <array>

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;
using Kind = Wait::Kind;
using Awaited = Admission::Awaited;

constexpr Seconds kFixedCost = 0.1;
constexpr Seconds kCostPerItem = 0.0005;  // Each node and each running trial is one.
constexpr Seconds kAllowance = 1;
// A wait is printed once it has lasted this long.
constexpr Seconds kLongWait = 1;
constexpr Seconds kLongImport = 3;
constexpr Seconds kLongRemoteWait = 5;
constexpr std::int64_t kLongScan = 2'000'000;  // This many points take a second or so.
constexpr int kMostNamed = 4;

NodeStatus::State state_of(const Fleet& fleet, NodeId node) {
  using enum NodeStatus::State;
  const Fleet::Member& member = fleet.member(node);
  if (member.phase >= Phase::kLeaving) return kLeaving;
  if (member.is_drained) return kDraining;
  if (member.phase == Phase::kReady && member.is_quarantined) return kSetAside;
  if (member.phase == Phase::kReady) return fleet.cluster().is_open(node) ? kReady : kPaused;
  if (member.phase == Phase::kStarting) return kStarting;
  if (member.phase == Phase::kPending && (!fleet.is_host(node) || member.note.empty()))
    return kPending;
  return member.known ? kLost : kUnreachable;
}

}  // namespace

Seconds StatusBuilder::publish() {
  const Seconds now = state_.now;
  const Seconds earliest = spent_until_ - kAllowance;
  const Inputs inputs = read_inputs();
  const bool has_changed = inputs != inputs_ || state_.fleet.has_changes();
  if (const Seconds due = std::max(has_changed ? 0 : next_wait_at_, earliest); now < due)
    return due;
  inputs_ = inputs;
  status_.at = now;
  status_.stopping = state_.shutdown.status();
  status_.next_shape =
      inputs.next_shape ? &state_.fleet.cluster().shape(*inputs.next_shape) : nullptr;
  status_.waits = find_waits();
  status_.nodes.resize(state_.fleet.members().size());
  status_.changed_nodes = state_.fleet.take_changes();
  for (const NodeId node : status_.changed_nodes) status_.nodes[node.index()] = describe(node);
  status_.progress = progress(now);
  state_.ports.observer.on_status(status_);

  const auto items = static_cast<double>(std::ssize(status_.nodes) + state_.running());
  spent_until_ = std::max(spent_until_, now) + kFixedCost + (kCostPerItem * items);
  next_wait_at_ = kNever;
  for (const Wait& wait : status_.waits) {
    if (wait.print_at > now) next_wait_at_ = std::min(next_wait_at_, wait.print_at);
  }
  return std::max(next_wait_at_, spent_until_ - kAllowance);
}

StatusBuilder::Inputs StatusBuilder::read_inputs() const {
  const search::Search& search = state_.scheduler->search();
  return {state_.trials.counts(),
          state_.scheduler->new_trials_left(),
          state_.has_trials_to_start() ? admission_.next_shape() : std::nullopt,
          state_.shutdown.phase(),
          state_.batch.locked_since(),
          nodes_.earlier_leases_expire_at(),
          state_.backoff.next_start(),
          state_.trials.awaiting_retry(),
          state_.trials.count<Unconfirmed>(),
          admission_.awaited() == Awaited::kScan ? search.excluded() : 0,
          admission_.awaited()};
}

Progress StatusBuilder::progress(Seconds now) const {
  Progress progress{
      state_.trials.counts(), state_.scheduler->new_trials_left(), results_.leader(), {}};
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>()) {
    // It is among the completed trials already.
    const std::vector<double>& means = end.result.objectives;
    if (!means.empty() && (!progress.leader ||
                           state_.sweep.objectives[0].better(means[0], progress.leader->objective)))
      progress.leader = {end.result.trial, means[0], end.attempt->config};
  }
  if (progress.to_start) *progress.to_start += progress.counts[State::kQueued] - state_.parked;
  if (state_.shutdown.has_begun() || state_.batch.is_locked()) return progress;
  if (const auto usual = results_.usual_duration();
      usual && progress.to_start && state_.running() > 0) {
    Seconds work = static_cast<double>(*progress.to_start) * *usual;
    Seconds longest = *progress.to_start > 0 ? *usual : 0;
    // The last status is quicker to walk than the table, and recent enough for an estimate.
    for (const std::optional<NodeStatus>& node : status_.nodes) {
      if (!node) continue;
      for (const WorkerStatus& worker : node->workers) {
        const Seconds left = std::max(*usual - (now - worker.started_at), 0.0);
        work += worker.id.rank == 0 ? left : 0;
        longest = std::max(longest, left);
      }
    }
    progress.time_left = std::max(work / static_cast<double>(state_.running()), longest);
  }
  if (state_.sweep.search.time) {
    progress.time_left =
        std::clamp(results_.rules().search_ends() - now, 0.0, progress.time_left.value_or(kNever));
  }
  return progress;
}

std::optional<NodeStatus> StatusBuilder::describe(NodeId node) const {
  const Fleet& fleet = state_.fleet;
  const Fleet::Member& member = fleet.member(node);
  if (member.phase == Phase::kAbsent && (!fleet.is_host(node) || member.is_drained) &&
      fleet.is_idle(node))
    return std::nullopt;
  NodeStatus status{member.offer.name,          state_of(fleet, node), member.note,
                    fleet.cluster().node(node), member.conditions,     {}};
  status.workers.reserve(member.workers.size());
  for (const WorkerId& id : member.workers) {
    const auto attempt = state_.trials.attempt(id.attempt.trial);
    const Worker& worker = attempt->worker(id.rank);
    status.workers.push_back({id, attempt->started_at, &fleet.cluster().shape(worker.grant.shape),
                              worker.grant.devices, worker.cpus, worker.returning});
  }
  std::ranges::sort(status.workers, {}, &WorkerStatus::id);
  return status;
}

std::vector<Wait> StatusBuilder::find_waits() const {
  if (state_.batch.is_locked()) return {{Kind::kStoreLocked, inputs_.locked_since + kLongWait}};
  if (state_.shutdown.has_begun()) return {{Kind::kStopping}};
  std::vector<Wait> waits;
  add_leases(waits);
  if (inputs_.excluded > 0)
    waits.push_back({Kind::kConstraints, inputs_.excluded >= kLongScan ? 0 : kNever});
  add_conditions(waits);
  const std::optional<ShapeId> shape = inputs_.next_shape;
  if (shape && inputs_.next_start > state_.now) waits.push_back({Kind::kBackoff, 0});
  if (inputs_.awaiting_retry > 0)
    waits.push_back({.kind = Kind::kRetry, .count = inputs_.awaiting_retry});
  if (inputs_.awaited == Awaited::kModel) waits.push_back({Kind::kModel});
  if (inputs_.awaited == Awaited::kLogReplay) waits.push_back({Kind::kLogReplay});
  const bool only_imports =
      state_.running() == 0 && std::ranges::count(waits, Kind::kImport, &Wait::kind) > 0;
  if (!shape || only_imports) return waits;
  if (state_.is_at_jobs_limit()) {
    waits.push_back({Kind::kJobs});
    return waits;
  }
  if (state_.fleet.cluster().shape(*shape).workers > 1) waits.push_back({Kind::kAllWorkers});
  add_nodes(*shape, waits);
  state_.provisioner.add_waits(waits);
  return waits;
}

void StatusBuilder::add_leases(std::vector<Wait>& waits) const {
  if (const Seconds until = inputs_.earlier_leases_expire_at; until > 0)
    waits.push_back({Kind::kEarlierLease, state_.started_at + (2 * kLongWait), {}, until});
  for (const auto& [node, until] : nodes_.leases()) {
    if (!state_.fleet.pool_of(node).is_local() && std::ssize(waits) < kMostNamed)
      waits.push_back({Kind::kLease, kNever, node, until});
  }
}

// The trials that wait for these have already been given their node, so none may be left to start.
void StatusBuilder::add_conditions(std::vector<Wait>& waits) const {
  int imports = 0;
  int shortages = 0;
  for (NodeId node; node.index() < state_.fleet.members().size(); ++node.value) {
    const Fleet::Member& member = state_.fleet.member(node);
    if (member.phase != Phase::kReady) continue;
    if (member.conditions.importing && ++imports <= kMostNamed)
      waits.push_back(
          {Kind::kImport, state_.running() == 0 ? member.since + kLongImport : kNever, node});
    if (!member.conditions.shortage.empty() && ++shortages <= kMostNamed)
      waits.push_back({Kind::kShortage, 0, node});
  }
}

void StatusBuilder::add_nodes(ShapeId shape, std::vector<Wait>& waits) const {
  std::array<int, Fleet::kPhases> named{};
  for (NodeId node; node.index() < state_.fleet.members().size(); ++node.value) {
    const Phase phase = state_.fleet.member(node).phase;
    int& count = named.at(static_cast<std::size_t>(phase));
    if (count == kMostNamed || state_.fleet.member(node).is_drained) continue;
    auto wait = phase == Phase::kReady ? wait_for_room(node, shape) : wait_for_node(node);
    if (!wait) continue;
    waits.push_back(std::move(*wait));
    ++count;
  }
}

std::optional<Wait> StatusBuilder::wait_for_room(NodeId node, ShapeId shape) const {
  const Fleet::Member& member = state_.fleet.member(node);
  if (member.is_quarantined) return Wait{Kind::kQuarantine, kNever, node};
  if (member.conditions.low_memory) return Wait{Kind::kLowMemory, 0, node};
  const schedule::Shape& needs = state_.fleet.cluster().shape(shape);
  const schedule::Node& resources = state_.fleet.cluster().node(node);
  if (resources.fits(needs)) return std::nullopt;
  const bool only_others_can_free = schedule::Node(resources.capacity()).fits(needs) &&
                                    resources.lacks(needs, schedule::Dimension::kGpus) &&
                                    !resources.emptied().fits(needs);
  return only_others_can_free ? Wait{Kind::kGpuBusy, 0, node}
                              : Wait{Kind::kResources, kNever, node};
}

std::optional<Wait> StatusBuilder::wait_for_node(NodeId node) const {
  const Fleet::Member& member = state_.fleet.member(node);
  const bool is_local = state_.fleet.pool_of(node).is_local();
  const Seconds print_at = state_.running() == 0 ? member.since + kLongRemoteWait : kNever;
  if (member.phase > Phase::kStarting) return std::nullopt;
  if (member.phase == Phase::kStarting) {
    return is_local ? Wait{Kind::kEarlierTrials, member.since + kLongWait, node}
                    : Wait{Kind::kNodeStarting, print_at, node};
  }
  if (!state_.fleet.is_host(node)) {
    if (member.phase == Phase::kAbsent) return std::nullopt;
    return Wait{Kind::kNodePending, print_at, node};
  }
  if (is_local) return Wait{Kind::kAgentRestarting, kNever, node};
  return member.note.empty() ? Wait{Kind::kConnecting, print_at, node}
                             : Wait{Kind::kHostUnusable, kNever, node};
}

}  // namespace winnow::driver
