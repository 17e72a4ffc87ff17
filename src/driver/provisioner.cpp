#include "driver/provisioner.h"

#include <algorithm>

#include "schedule/explain.h"

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;

constexpr Seconds kLongestHostPause = 60;
constexpr Seconds kLongestPoolPause = 300;
constexpr std::int64_t kHostTries = 3;
constexpr std::int64_t kLocalTries = 10;
constexpr std::int64_t kPoolTries = 4;
constexpr Seconds kLongTry = 10;  // A host that takes this long to fail is not tried three times.
constexpr std::int64_t kMostRoomCounted = 100'000;

}  // namespace

Provisioner::Provisioner(const config::Sweep& sweep, Fleet& fleet, const Ports& ports)
    : sweep_(sweep), fleet_(fleet), ports_(ports) {
  take_pools();
}

void Provisioner::take_pools() {
  requests_.resize(fleet_.members().size());
  for (std::size_t pool = 0; pool < sweep_.pools.size(); ++pool) {
    const auto& limits = sweep_.pools[pool].elasticity;
    if (!limits) continue;
    PoolState& state = pools_[pool];
    state.pool = pool;
    state.limits = *limits;
    state.capacity = config::planned_nodes(sweep_.pools[pool]).capacity;
    state.room.clear();
  }
}

void Provisioner::on_edit(Seconds now) {
  take_pools();
  for (NodeId node; node.index() < fleet_.members().size(); ++node.value) {
    const Fleet::Member& member = fleet_.member(node);
    if (member.phase == Phase::kReady) emptied_.erase(node);
    if (member.is_drained) {
      reconnect_at_.erase(node);
      failing_hosts_.erase(node);
      if (member.phase == Phase::kPending || member.phase == Phase::kStarting) release(node, now);
      on_freed(node, now);
    } else if (fleet_.is_host(node) && member.phase == Phase::kAbsent) {
      reconnect_at_.set(node, now);
    }
  }
}

void Provisioner::await_host(NodeId node, Seconds until) {
  const auto failing = failing_hosts_.find(node);
  if (failing == failing_hosts_.end()) return;
  failing->second.retry_until = std::max(failing->second.retry_until, until);
  failing->second.is_exhausted = false;
}

void Provisioner::on_ready(NodeId node, Seconds now) {
  if (!fleet_.is_host(node)) {
    pool_state_of(node).awaited.erase(requests_[node.index()].turn);
    on_freed(node, now);
    return;
  }
  const auto failing = failing_hosts_.find(node);
  if (failing == failing_hosts_.end()) return;
  failing->second.is_exhausted = false;
  if (!fleet_.pool_of(node).is_local() && !std::exchange(failing->second.why, "").empty()) {
    ports_.observer.on_notice({Notice::Kind::kHostUsable, {}, fleet_.member(node).offer.name});
  }
}

void Provisioner::on_used(NodeId node) {
  if (std::exchange(requests_[node.index()].used, true)) return;
  if (fleet_.is_host(node)) {
    failing_hosts_.erase(node);
  } else {
    pool_state_of(node).failures = {};
    pool_state_of(node).ask_at = 0;
  }
}

void Provisioner::on_freed(NodeId node, Seconds now) {
  if (!fleet_.is_idle(node)) return;
  const Phase phase = fleet_.member(node).phase;
  if (phase == Phase::kLeaving || (phase == Phase::kReady && fleet_.member(node).is_drained))
    emptied_.insert(node);
  if (fleet_.is_host(node)) return;
  if (phase == Phase::kAbsent) pool_state_of(node).unused_ids.insert(node);
  if (phase == Phase::kReady) pool_state_of(node).idle[node] = now;
}

void Provisioner::reject(NodeId node, const std::string& why, Seconds now) {
  requests_[node.index()].rejection = why;
  release(node, now);
}

void Provisioner::on_gone(NodeId node, const std::string& why, bool was_reported, Seconds now) {
  const NodeRequest asked = std::exchange(requests_[node.index()], {});
  const std::string& cause = asked.rejection.empty() ? why : asked.rejection;
  const Fleet::Member& member = fleet_.member(node);
  const bool expected = asked.rejection.empty() &&
                        (member.phase == Phase::kReleased || member.phase == Phase::kLeaving);
  cancelling_.erase(node);
  emptied_.erase(node);
  if (fleet_.is_host(node) && member.is_drained) {
    ports_.observer.on_notice({Notice::Kind::kDrained, {}, member.offer.name});
  } else if (fleet_.is_host(node)) {
    const bool has_worked = member.phase >= Phase::kReady && asked.rejection.empty();
    on_host_gone(node, cause, has_worked, was_reported || expected, now);
  } else {
    PoolState& state = pool_state_of(node);
    state.awaited.erase(asked.turn);
    state.idle.erase(node);
    if (asked.used) {  // Requests may have failed only for a quota that it filled.
      state.failures = {};
      state.ask_at = 0;
    } else if (!expected) {
      on_request_failed(state, asked, cause, now);
    }
  }
  fleet_.set_phase(node, Phase::kAbsent, cause, now);
  on_freed(node, now);
}

void Provisioner::on_host_gone(NodeId node, const std::string& why, bool has_worked,
                               bool was_reported, Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  const config::Pool& pool = fleet_.pool_of(node);
  Failures& failures = failing_hosts_[node];
  // One that has worked may only be restarting.
  if (has_worked && now - member.since > kLongestHostPause) failures = {};
  if (failures.count == 0 && has_worked && !pool.is_local()) {
    failures.retry_until = now + pool.engine.node_timeout;
  }
  if (!was_reported && failures.why.empty()) {
    ports_.observer.on_notice({Notice::Kind::kHostUnusable, {}, member.offer.name, why});
  }
  failures.why = why;
  const bool tried_enough = ++failures.count >= (pool.is_local() ? kLocalTries : kHostTries) ||
                            (member.phase == Phase::kPending && now - member.since >= kLongTry);
  failures.is_exhausted = tried_enough && now >= failures.retry_until;
  const bool at_once = pool.is_local() ? !failures.is_exhausted : has_worked && failures.count == 1;
  reconnect_at_.set(node,
                    now + (at_once ? 0 : schedule::back_off(failures.count, kLongestHostPause)));
}

void Provisioner::on_request_failed(PoolState& state, const NodeRequest& asked,
                                    const std::string& why, Seconds now) {
  Failures& failures = state.failures;
  if (failures.count == 0 && now - std::exchange(state.reported_at, now) > kLongestPoolPause) {
    ports_.observer.on_notice(
        {Notice::Kind::kPoolUnusable, {}, sweep_.pools[state.pool].name, why});
  }
  failures.why = why;
  // Requests that were made together fail together.
  if (failures.count > 0 && asked.asked_at < failures.last_at) return;
  failures.last_at = now;
  failures.is_exhausted = ++failures.count >= kPoolTries;
  state.ask_at = now + schedule::back_off(failures.count, kLongestPoolPause);
}

void Provisioner::reconnect(Seconds now) {
  while (const auto node = reconnect_at_.take_due(now)) {
    const Fleet::Member& member = fleet_.member(*node);
    fleet_.set_phase(*node, Phase::kPending, member.note, now);
    ports_.agents.request(*node, member.host_ref);
  }
}

void Provisioner::scale(schedule::Demand demand, bool work_remains, Seconds now) {
  scale_at_ = kNever;
  const schedule::Demand whole = demand;
  const schedule::Cluster& cluster = fleet_.cluster();
  for (auto& [pool, state] : pools_) {
    while (state.room.size() < demand.size()) {
      const schedule::Shape& shape = cluster.shape(ShapeId{std::ssize(state.room)});
      schedule::Node empty(state.capacity);
      empty.set_share(fleet_.share_of(state.capacity));
      state.room.push_back(empty.room_for(shape, kMostRoomCounted));
    }
    std::int64_t more = schedule::scale(state.limits, supply_of(state, now), work_remains, demand);
    for (; more > 0; --more) request(state, now);
    for (; more < 0; ++more) cancel(state, now);
    const Seconds ask_at = std::max(state.ask_at, state.avoid_until);
    if (ask_at > now && work_remains) scale_at_ = std::min(scale_at_, ask_at);
  }
  // The room that a released node leaves could start a request that is about to be cancelled.
  if (!cancelling_.empty()) return;
  for (const NodeId node : std::exchange(emptied_, {})) {
    if (const Seconds kept_until = requests_[node.index()].kept_until; kept_until > now) {
      emptied_.insert(node);
      scale_at_ = std::min(scale_at_, kept_until);
    } else {
      release(node, now);
    }
  }
  for (auto& [pool, state] : pools_) release_idle(state, whole, work_remains, now);
}

schedule::Supply Provisioner::supply_of(const PoolState& state, Seconds now) const {
  const auto count = [&](Phase phase) { return fleet_.count(state.pool, phase); };
  schedule::Supply supply{.pending = count(Phase::kPending),
                          .starting = count(Phase::kStarting),
                          .ready = count(Phase::kReady),
                          .room = state.room};
  supply.held = supply.pending + supply.starting + supply.ready + count(Phase::kLeaving) +
                count(Phase::kReleased);
  // The engine learns what to avoid only as that is released.
  if (std::ranges::any_of(emptied_,
                          [&](NodeId node) { return fleet_.member(node).is_quarantined; }))
    return supply;
  // After a failure, one request at a time finds out whether it is over.
  if (now >= std::max(state.ask_at, state.avoid_until))
    supply.may_request = state.failures.count > 0 ? 1 : state.limits.max_nodes;
  return supply;
}

void Provisioner::request(PoolState& state, Seconds now) {
  const NodeId node = state.unused_ids.empty()
                          ? fleet_.add_member(state.pool)
                          : state.unused_ids.extract(state.unused_ids.begin()).value();
  requests_.resize(fleet_.members().size());
  requests_[node.index()] = {++turns_, now, false, ""};
  state.awaited.emplace(turns_, node);
  if (state.failures.count > 0) {
    state.ask_at = now + schedule::back_off(state.failures.count + 1, kLongestPoolPause);
  }
  fleet_.quarantine(node, false);
  fleet_.set_phase(node, Phase::kPending, "", now);
  fleet_.describe_pending(node, "a node of " + sweep_.pools[state.pool].name, "requested");
  ports_.agents.request(node, {state.pool, 0});
}

// The youngest has waited least in the queue. Those that have started go last.
void Provisioner::cancel(PoolState& state, Seconds now) {
  const auto pending = std::find_if(state.awaited.rbegin(), state.awaited.rend(), [&](auto& entry) {
    return fleet_.member(entry.second).phase == Phase::kPending;
  });
  const NodeId node = (pending != state.awaited.rend() ? pending : state.awaited.rbegin())->second;
  cancelling_.insert(node);
  release(node, now);
}

void Provisioner::release(NodeId node, Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  if (!fleet_.is_host(node)) {
    PoolState& state = pool_state_of(node);
    state.awaited.erase(requests_[node.index()].turn);
    state.idle.erase(node);
    // The engine may well bring the same machine again.
    if (member.is_quarantined && member.phase == Phase::kLeaving) {
      state.avoid_until = now + schedule::back_off(++state.avoided, kLongestHostPause);
      scale_at_ = std::min(scale_at_, state.avoid_until);
    }
  }
  ports_.agents.release(node, member.is_quarantined && member.phase == Phase::kLeaving);
  fleet_.set_phase(node, Phase::kReleased, "", now);
}

void Provisioner::release_idle(PoolState& state, const schedule::Demand& demand, bool work_remains,
                               Seconds now) {
  std::erase_if(state.idle, [&](const auto& entry) {
    return !fleet_.is_idle(entry.first) || fleet_.member(entry.first).phase != Phase::kReady;
  });
  // Only a trial with several workers can be waiting for a node that is idle.
  for (ShapeId shape; shape.index() < demand.size(); ++shape.value) {
    const bool gathering = fleet_.cluster().shape(shape).workers > 1 && demand[shape.index()] > 0;
    if (gathering && state.room[shape.index()] > 0) return;
  }
  std::vector<NodeId> due;
  std::int64_t ready = fleet_.count(state.pool, Phase::kReady);
  for (auto entry = state.idle.rbegin(); entry != state.idle.rend(); ++entry) {
    const Seconds time =
        std::max(schedule::release_time(state.limits, ready, entry->second, work_remains),
                 requests_[entry->first.index()].kept_until);
    if (time == kNever) break;
    if (time > now) {
      scale_at_ = std::min(scale_at_, time);
    } else {
      due.push_back(entry->first);
      --ready;
    }
  }
  for (const NodeId node : due) release(node, now);
}

bool Provisioner::is_exhausted(const PoolState& state) const {
  return state.failures.is_exhausted && state.awaited.empty() &&
         fleet_.count(state.pool, Phase::kLeaving) + fleet_.count(state.pool, Phase::kReleased) ==
             0;
}

std::int64_t Provisioner::count_usable(config::HostRef host_ref, std::optional<NodeId> host) const {
  if (host) {
    const auto failing = failing_hosts_.find(*host);
    const bool is_exhausted = failing != failing_hosts_.end() && failing->second.is_exhausted;
    const Fleet::Member& member = fleet_.member(*host);
    return is_exhausted || member.is_quarantined || member.is_drained ? 0 : 1;
  }
  const PoolState& state = pools_.at(host_ref.pool);
  return is_exhausted(state) ? fleet_.count(host_ref.pool, Phase::kReady) : state.limits.max_nodes;
}

std::optional<ExitStatus> Provisioner::find_dead_end(const schedule::Demand& demand) const {
  std::vector<NodeProblem> causes;
  for (const auto& [node, failures] : failing_hosts_) {
    if (failures.is_exhausted) causes.push_back({fleet_.member(node).offer.name, failures.why});
  }
  for (const auto& [pool, state] : pools_) {
    if (is_exhausted(state)) {
      causes.push_back({sweep_.pools[pool].name, state.failures.why});
    }
  }
  for (const NodeId node : fleet_.hosts()) {
    const Fleet::Member& member = fleet_.member(node);
    if (member.is_quarantined && member.phase == Phase::kReady)
      causes.push_back({member.offer.name, ""});
  }
  if (causes.empty() || std::ranges::all_of(demand, [](double workers) { return workers == 0; })) {
    return std::nullopt;
  }
  const auto usable = fleet_.kinds(std::bind_front(&Provisioner::count_usable, this));
  if (!usable) return std::nullopt;
  std::string misfit;
  for (ShapeId shape; shape.index() < demand.size(); ++shape.value) {
    if (demand[shape.index()] == 0) continue;
    misfit = schedule::explain_misfit(fleet_.cluster().shape(shape), *usable);
    if (misfit.empty()) return std::nullopt;
  }
  return ExitStatus{ExitStatus::Cause::kNoUsableNode, 0, usable->empty() ? "" : misfit, causes};
}

void Provisioner::add_waits(std::vector<Wait>& waits) const {
  for (const auto& [pool, state] : pools_) {
    if (state.failures.count == 0) continue;
    waits.push_back({.kind = Wait::Kind::kPoolFailing,
                     .count = state.failures.count,
                     .pool = {sweep_.pools[pool].name, state.failures.why}});
  }
}

void Provisioner::check_invariants() const {
  for (const auto& [pool, state] : pools_) {
    ensure(std::ssize(state.awaited) ==
               fleet_.count(pool, Phase::kPending) + fleet_.count(pool, Phase::kStarting),
           "a pool awaits its pending and starting nodes");
    for (const NodeId node : state.unused_ids) {
      ensure(fleet_.member(node).phase == Phase::kAbsent && fleet_.is_idle(node),
             "nothing is left of the node that had an unused id");
    }
  }
}

}  // namespace winnow::driver
