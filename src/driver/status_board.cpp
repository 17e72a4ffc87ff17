#include "driver/status_board.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "schedule/explain.h"

namespace winnow::driver {
namespace {

constexpr Seconds kPostCost = 0.1;
constexpr Seconds kCostPerTrial = 0.0005;
constexpr Seconds kAllowance = 1;
constexpr Seconds kPatience = 1;
constexpr Seconds kTellAgainAfter = 60;

std::string describe_busy(const protocol::Conditions& conditions) {
  std::vector<std::string> parts;
  for (const protocol::BusyGpu& gpu : conditions.busy_gpus) {
    parts.push_back(printable(fmt::format("GPU {} is in use by {}", gpu.id, gpu.user)));
  }
  return join(parts, ", ");
}

std::string_view state_of(const Fleet::Member& member) {
  if (member.phase == Fleet::Phase::kLost) return "lost";
  if (member.phase == Fleet::Phase::kStarting) return "starting";
  return member.conditions.low_memory ? "paused" : "ready";
}

List describe_gpus(const Fleet::Member& member, const schedule::Node& books) {
  List gpus;
  for (const Gpu& gpu : member.offer.capacity.gpus) {
    const auto& busy = member.conditions.busy_gpus;
    const auto other = std::ranges::find(busy, gpu.id, &protocol::BusyGpu::id);
    const bool taken = other != busy.end();
    const double free = taken ? 0 : books.free_share(gpus.size()).real();
    gpus.emplace_back(Table{{"id", gpu.id},
                            {"model", gpu.model},
                            {"memory_bytes", gpu.memory},
                            {"free", free},
                            {"used_by", taken ? Value(other->user) : Value()}});
  }
  return gpus;
}

List describe_nodes(const Situation& situation) {
  const Fleet& fleet = situation.fleet;
  std::vector<List> trials(fleet.members().size());
  std::vector<List> holders(fleet.members().size());
  for (const auto& [trial, attempt] : situation.attempts) {
    const schedule::Shape& shape = fleet.cluster().shape(attempt.need.shape);
    trials[attempt.grant.node.index()].emplace_back(trial.value);
    holders[attempt.grant.node.index()].emplace_back(
        Table{{"trial", trial.value},
              {"attempt", attempt.id.number},
              {"started_at", attempt.started_at},
              {"needs", schedule::needs_of(shape)},
              {"cpus", Value::list_of(attempt.cpus)},
              {"gpus", Value::list_of(fleet.gpu_ids(attempt.grant))}});
  }
  List nodes;
  for (NodeId id; id.index() < fleet.members().size(); ++id.value) {
    const Fleet::Member& member = fleet.member(id);
    const schedule::Node& books = fleet.cluster().node(id);
    nodes.emplace_back(Table{{"name", member.offer.name},
                             {"state", state_of(member)},
                             {"trials", std::move(trials[id.index()])},
                             {"total", schedule::free_on(schedule::Node(member.offer.capacity))},
                             {"free", schedule::free_on(books)},
                             {"gpus", describe_gpus(member, books)},
                             {"holders", std::move(holders[id.index()])}});
  }
  return nodes;
}

}  // namespace

Seconds StatusBoard::due() const {
  return std::max(changed_ ? 0 : look_again_at_, spent_until_ - kAllowance);
}

void StatusBoard::post(const Situation& situation, Seconds now) {
  changed_ = false;
  spent_until_ = std::max(spent_until_, now) + kPostCost +
                 (kCostPerTrial * static_cast<double>(situation.attempts.size()));
  const std::vector<Wait> waits = find_waits(situation);
  const Table needs = situation.next
                          ? schedule::needs_of(situation.fleet.cluster().shape(*situation.next))
                          : Table();
  List waiting;
  for (const Wait& wait : waits) {
    waiting.emplace_back(
        Table{{"reason", wait.reason}, {"needs", needs}, {"message", wait.message}});
  }
  observer_.status({{"nodes", describe_nodes(situation)}, {"waiting", std::move(waiting)}});
  tell(waits, needs, now);
  tell_of_skipped_gpus(situation.fleet, std::ranges::count(waits, "gpu_busy", &Wait::reason) > 0);
}

std::vector<StatusBoard::Wait> StatusBoard::find_waits(const Situation& situation) {
  if (situation.locked_since) {
    return {{"store",
             "another program holds a lock on sweep.db; running trials go on, and their results "
             "are kept until it lets go",
             *situation.locked_since + kPatience}};
  }
  if (situation.stopping) return {{"stopping", "no more trials start: " + *situation.stopping}};
  if (!situation.next) return {};
  if (situation.jobs_limit) {
    return {{"jobs", fmt::format("next trial waits for a running one to end, as jobs is {}",
                                 *situation.jobs_limit)}};
  }
  std::vector<Wait> waits;
  for (NodeId node; node.index() < situation.fleet.members().size(); ++node.value) {
    if (auto wait = wait_on(node, *situation.next, situation)) waits.push_back(std::move(*wait));
  }
  return waits;
}

std::optional<StatusBoard::Wait> StatusBoard::wait_on(NodeId node, ShapeId shape_id,
                                                      const Situation& situation) {
  const Fleet::Member& member = situation.fleet.member(node);
  const std::string& name = member.offer.name;
  if (member.phase == Fleet::Phase::kLost) return Wait{"node", name + " is being started again"};
  if (member.phase == Fleet::Phase::kStarting) {
    return Wait{"node", "trials of an earlier run are still ending on " + name,
                member.joined_at + kPatience};
  }
  if (const auto left = member.conditions.low_memory) {
    return Wait{"low_memory",
                fmt::format("{} is nearly out of memory ({} left); no trial starts until some is "
                            "freed",
                            name, format_size(*left)),
                0};
  }
  const schedule::Cluster& cluster = situation.fleet.cluster();
  const schedule::Shape& shape = cluster.shape(shape_id);
  const schedule::Node& books = cluster.node(node);
  if (books.fits(shape)) return std::nullopt;
  std::vector<schedule::Holder> holders;
  for (const auto& [trial, attempt] : situation.attempts) {
    if (attempt.grant.node != node) continue;
    holders.push_back({trial, &cluster.shape(attempt.need.shape), &attempt.grant.devices});
  }
  Wait wait{"resources", "next trial " + schedule::explain_shortage(shape, name, books, holders)};
  if (books.lacks(shape, schedule::Dimension::kGpus) && !member.conditions.busy_gpus.empty()) {
    wait.message += "; " + describe_busy(member.conditions);
    if (!books.emptied().fits(shape)) wait = {"gpu_busy", wait.message, 0};
  }
  return wait;
}

void StatusBoard::tell(const std::vector<Wait>& waits, const Table& needs, Seconds now) {
  if (!waits.empty()) {
    const std::string cause = waits[0].reason + to_json(needs);
    if (std::exchange(traced_, cause) != cause) observer_.trace("waiting: " + waits[0].message);
  }
  for (auto& [reason, last_held] : told_) {
    if (std::ranges::count(waits, reason, &Wait::reason) == 0) last_held = std::min(last_held, now);
  }
  look_again_at_ = kNever;
  for (const Wait& wait : waits) {
    if (now < wait.tell_at) {
      look_again_at_ = std::min(look_again_at_, wait.tell_at);
      continue;
    }
    const auto [told, is_new] = told_.try_emplace(wait.reason);
    if (is_new || now - told->second > kTellAgainAfter)
      observer_.notice("waiting: " + wait.message);
    told->second = kNever;
  }
}

void StatusBoard::tell_of_skipped_gpus(const Fleet& fleet, bool waiting_for_them) {
  for (NodeId node; node.index() < fleet.members().size(); ++node.value) {
    for (const protocol::BusyGpu& gpu : fleet.member(node).conditions.busy_gpus) {
      if (!skipped_gpus_.emplace(node, gpu.id).second || waiting_for_them) continue;
      observer_.notice(printable(fmt::format("skipping GPU {} of {} while {} uses it", gpu.id,
                                             fleet.member(node).offer.name, gpu.user)));
    }
  }
}

}  // namespace winnow::driver
