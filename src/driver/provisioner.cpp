#include "driver/provisioner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;

constexpr Seconds kLongestHostPause = 60;
constexpr Seconds kLongestPoolPause = 300;
constexpr std::int64_t kHostTries = 3;
constexpr std::int64_t kLocalTries = 10;
constexpr std::int64_t kPoolTries = 4;
constexpr Seconds kLongTry = 10;  // a host that takes this long to fail is not tried three times
constexpr std::int64_t kMostRoomCounted = 100'000;

}  // namespace

Provisioner::Provisioner(const config::Sweep& sweep, Fleet& fleet, const Ports& ports)
    : sweep_(sweep), fleet_(fleet), ports_(ports), slots_(fleet.members().size()) {
  for (std::size_t pool = 0; pool < sweep.pools.size(); ++pool) {
    if (const auto& limits = sweep.pools[pool].elasticity) {
      stocks_[pool] = {pool, *limits, config::planned_nodes(sweep.pools[pool]).capacity};
    }
  }
}

void Provisioner::on_ready(NodeId node, Seconds now) {
  if (!fleet_.is_host(node)) {
    stock_of(node).coming.erase(slots_[node.index()].turn);
    on_freed(node, now);
    return;
  }
  const auto failing = failing_hosts_.find(node);
  if (failing == failing_hosts_.end()) return;
  failing->second.hopeless = false;
  if (!fleet_.pool_of(node).is_local() && !std::exchange(failing->second.why, "").empty()) {
    ports_.observer.notice(fleet_.member(node).offer.name + " is in use now");
  }
}

void Provisioner::on_used(NodeId node) {
  if (std::exchange(slots_[node.index()].used, true)) return;
  if (fleet_.is_host(node)) {
    failing_hosts_.erase(node);
  } else {
    stock_of(node).failures = {};
    stock_of(node).ask_at = 0;
  }
}

void Provisioner::on_freed(NodeId node, Seconds now) {
  if (!fleet_.is_idle(node)) return;
  const Phase phase = fleet_.member(node).phase;
  if (phase == Phase::kLeaving) emptied_.insert(node);
  if (fleet_.is_host(node)) return;
  if (phase == Phase::kAbsent) stock_of(node).vacant.insert(node);
  if (phase == Phase::kReady) stock_of(node).idle[node] = now;
}

void Provisioner::reject(NodeId node, const std::string& why, Seconds now) {
  slots_[node.index()].rejection = why;
  release(node, now);
}

void Provisioner::on_gone(NodeId node, const std::string& why, bool told, Seconds now) {
  const Slot slot = std::exchange(slots_[node.index()], {});
  const std::string& cause = slot.rejection.empty() ? why : slot.rejection;
  const Fleet::Member& member = fleet_.member(node);
  const bool expected = slot.rejection.empty() &&
                        (member.phase == Phase::kReleased || member.phase == Phase::kLeaving);
  cancelling_.erase(node);
  emptied_.erase(node);
  if (fleet_.is_host(node)) {
    const bool has_worked = member.phase >= Phase::kReady && slot.rejection.empty();
    on_host_gone(node, cause, has_worked, told || expected, now);
  } else {
    Stock& stock = stock_of(node);
    stock.coming.erase(slot.turn);
    stock.idle.erase(node);
    if (slot.used) {  // requests may have failed only for a quota that it filled
      stock.failures = {};
      stock.ask_at = 0;
    } else if (!expected) {
      on_request_failed(stock, slot, cause, now);
    }
  }
  fleet_.set_phase(node, Phase::kAbsent, cause, now);
  on_freed(node, now);
}

void Provisioner::on_host_gone(NodeId node, const std::string& why, bool has_worked, bool told,
                               Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  const config::Pool& pool = fleet_.pool_of(node);
  Failures& failures = failing_hosts_[node];
  // One that has worked may only be restarting.
  if (has_worked && now - member.since > kLongestHostPause) failures = {};
  if (failures.count == 0 && has_worked && !pool.is_local()) {
    failures.patient_until = now + pool.engine.node_timeout;
  }
  if (!told && failures.why.empty()) {
    ports_.observer.notice(fmt::format("cannot use {} for now: {}", member.offer.name, why));
  }
  failures.why = why;
  const bool tried_enough = ++failures.count >= (pool.is_local() ? kLocalTries : kHostTries) ||
                            (member.phase == Phase::kPending && now - member.since >= kLongTry);
  failures.hopeless = tried_enough && now >= failures.patient_until;
  const bool at_once = pool.is_local() ? !failures.hopeless : has_worked && failures.count == 1;
  reconnect_at_.set(node,
                    now + (at_once ? 0 : schedule::back_off(failures.count, kLongestHostPause)));
}

void Provisioner::on_request_failed(Stock& stock, const Slot& slot, const std::string& why,
                                    Seconds now) {
  Failures& failures = stock.failures;
  if (failures.count == 0 && now - std::exchange(stock.told_at, now) > kLongestPoolPause) {
    ports_.observer.notice(
        fmt::format("cannot get a node from {} for now: {}", sweep_.pools[stock.pool].name, why));
  }
  failures.why = why;
  // Requests that were made together fail together.
  if (failures.count > 0 && slot.asked_at < failures.last_at) return;
  failures.last_at = now;
  failures.hopeless = ++failures.count >= kPoolTries;
  stock.ask_at = now + schedule::back_off(failures.count, kLongestPoolPause);
}

void Provisioner::reconnect(Seconds now) {
  while (const auto node = reconnect_at_.take_due(now)) {
    const Fleet::Member& member = fleet_.member(*node);
    fleet_.set_phase(*node, Phase::kPending, member.note, now);
    ports_.agents.request(*node, member.seat);
  }
}

void Provisioner::scale(schedule::Demand demand, bool work_remains, Seconds now) {
  scale_at_ = kNever;
  const schedule::Demand whole = demand;
  const schedule::Cluster& cluster = fleet_.cluster();
  for (auto& [pool, stock] : stocks_) {
    while (stock.room.size() < demand.size()) {
      const schedule::Shape& shape = cluster.shape(ShapeId{std::ssize(stock.room)});
      schedule::Node empty(stock.capacity);
      empty.set_share(fleet_.share_of(stock.capacity));
      stock.room.push_back(empty.room_for(shape, kMostRoomCounted));
    }
    std::int64_t more = schedule::scale(stock.limits, supply_of(stock, now), work_remains, demand);
    for (; more > 0; --more) request(stock, now);
    for (; more < 0; ++more) cancel(stock, now);
    const Seconds ask_at = std::max(stock.ask_at, stock.shun_until);
    if (ask_at > now && work_remains) scale_at_ = std::min(scale_at_, ask_at);
  }
  // The room that a released node leaves could start a request that is about to be cancelled.
  if (!cancelling_.empty()) return;
  for (const NodeId node : std::exchange(emptied_, {})) release(node, now);
  for (auto& [pool, stock] : stocks_) release_idle(stock, whole, work_remains, now);
}

schedule::Supply Provisioner::supply_of(const Stock& stock, Seconds now) const {
  const auto count = [&](Phase phase) { return fleet_.count(stock.pool, phase); };
  schedule::Supply supply{.pending = count(Phase::kPending),
                          .starting = count(Phase::kStarting),
                          .ready = count(Phase::kReady),
                          .room = stock.room};
  supply.held = supply.pending + supply.starting + supply.ready + count(Phase::kLeaving) +
                count(Phase::kReleased);
  // The engine learns what to avoid only as that is released.
  if (std::ranges::any_of(emptied_, [&](NodeId node) { return fleet_.member(node).benched; }))
    return supply;
  // After a failure, one request at a time finds out whether it is over.
  if (now >= std::max(stock.ask_at, stock.shun_until))
    supply.may_request = stock.failures.count > 0 ? 1 : stock.limits.max_nodes;
  return supply;
}

void Provisioner::request(Stock& stock, Seconds now) {
  const NodeId node = stock.vacant.empty() ? fleet_.add_member(stock.pool)
                                           : stock.vacant.extract(stock.vacant.begin()).value();
  slots_.resize(fleet_.members().size());
  slots_[node.index()] = {++turns_, now, false, ""};
  stock.coming.emplace(turns_, node);
  if (stock.failures.count > 0) {
    stock.ask_at = now + schedule::back_off(stock.failures.count + 1, kLongestPoolPause);
  }
  fleet_.bench(node, false);
  fleet_.set_phase(node, Phase::kPending, "", now);
  fleet_.describe_pending(node, "a node of " + sweep_.pools[stock.pool].name, "requested");
  ports_.agents.request(node, {stock.pool, 0});
}

// The youngest has waited least in the queue. Those that have started go last.
void Provisioner::cancel(Stock& stock, Seconds now) {
  const auto pending = std::find_if(stock.coming.rbegin(), stock.coming.rend(), [&](auto& entry) {
    return fleet_.member(entry.second).phase == Phase::kPending;
  });
  const NodeId node = (pending != stock.coming.rend() ? pending : stock.coming.rbegin())->second;
  cancelling_.insert(node);
  release(node, now);
}

void Provisioner::release(NodeId node, Seconds now) {
  const Fleet::Member& member = fleet_.member(node);
  if (!fleet_.is_host(node)) {
    Stock& stock = stock_of(node);
    stock.coming.erase(slots_[node.index()].turn);
    stock.idle.erase(node);
    // The engine may well bring the same machine again.
    if (member.benched && member.phase == Phase::kLeaving) {
      stock.shun_until = now + schedule::back_off(++stock.shunned, kLongestHostPause);
      scale_at_ = std::min(scale_at_, stock.shun_until);
    }
  }
  ports_.agents.release(node, member.benched && member.phase == Phase::kLeaving);
  fleet_.set_phase(node, Phase::kReleased, "", now);
}

void Provisioner::release_idle(Stock& stock, const schedule::Demand& demand, bool work_remains,
                               Seconds now) {
  std::erase_if(stock.idle, [&](const auto& entry) {
    return !fleet_.is_idle(entry.first) || fleet_.member(entry.first).phase != Phase::kReady;
  });
  // Only a trial with several workers can be waiting for a node that is idle.
  for (ShapeId shape; shape.index() < demand.size(); ++shape.value) {
    const bool gathering = fleet_.cluster().shape(shape).workers > 1 && demand[shape.index()] > 0;
    if (gathering && stock.room[shape.index()] > 0) return;
  }
  std::vector<NodeId> due;
  std::int64_t ready = fleet_.count(stock.pool, Phase::kReady);
  for (auto entry = stock.idle.rbegin(); entry != stock.idle.rend(); ++entry) {
    const Seconds time =
        std::max(schedule::release_time(stock.limits, ready, entry->second, work_remains),
                 slots_[entry->first.index()].kept_until);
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

bool Provisioner::is_hopeless(const Stock& stock) const {
  return stock.failures.hopeless && stock.coming.empty() &&
         fleet_.count(stock.pool, Phase::kLeaving) + fleet_.count(stock.pool, Phase::kReleased) ==
             0;
}

std::int64_t Provisioner::count_usable(config::HostRef seat, std::optional<NodeId> host) const {
  if (host) {
    const auto failing = failing_hosts_.find(*host);
    const bool hopeless = failing != failing_hosts_.end() && failing->second.hopeless;
    return hopeless || fleet_.member(*host).benched ? 0 : 1;
  }
  const Stock& stock = stocks_.at(seat.pool);
  return is_hopeless(stock) ? fleet_.count(seat.pool, Phase::kReady) : stock.limits.max_nodes;
}

std::optional<std::string> Provisioner::dead_end(const schedule::Demand& demand) const {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> causes;
  for (const auto& [node, failures] : failing_hosts_) {
    if (failures.hopeless) causes.push_back(fleet_.member(node).offer.name + ": " + failures.why);
  }
  for (const auto& [pool, stock] : stocks_) {
    if (is_hopeless(stock)) {
      causes.push_back(sweep_.pools[pool].name + ": " + stock.failures.why);
    }
  }
  for (NodeId node; fleet_.is_host(node); ++node.value) {
    const Fleet::Member& member = fleet_.member(node);
    if (member.benched && member.phase == Phase::kReady)
      causes.push_back(member.offer.name + " was set aside");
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
  if (causes.size() > kMostNamed) {
    const std::string rest = fmt::format("and {} more", causes.size() - kMostNamed);
    causes.resize(kMostNamed);
    causes.push_back(rest);
  }
  return (usable->empty() ? "no node can be used: " : "the next trial " + misfit + "; ") +
         join(causes, "; ");
}

std::vector<std::string> Provisioner::troubles() const {
  std::vector<std::string> lines;
  for (const auto& [pool, stock] : stocks_) {
    if (stock.failures.count == 0) continue;
    lines.push_back(fmt::format("requests to {} have failed {} in a row: {}",
                                sweep_.pools[pool].name, count_of(stock.failures.count, "time"),
                                stock.failures.why));
  }
  return lines;
}

}  // namespace winnow::driver
