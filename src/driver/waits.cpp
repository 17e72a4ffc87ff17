#include "driver/waits.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "schedule/explain.h"

namespace winnow::driver {
namespace {

using Phase = Fleet::Phase;

constexpr Seconds kPatience = 1;
constexpr Seconds kRemotePatience = 5;
constexpr Seconds kImportPatience = 3;
constexpr int kMostNamed = 4;

std::string describe_busy(const protocol::Conditions& conditions) {
  std::vector<std::string> parts;
  for (const protocol::BusyGpu& gpu : conditions.busy_gpus) {
    parts.push_back(printable(fmt::format("GPU {} is in use by {}", gpu.id, gpu.user)));
  }
  return join(parts, ", ");
}

std::optional<Wait> wait_for_room(NodeId node, ShapeId shape_id, const Situation& situation) {
  const Fleet::Member& member = situation.fleet.member(node);
  const std::string& name = member.offer.name;
  if (member.benched) return Wait{"node", name + " gets no trials, as they fail there"};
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
  for (const WorkerId& worker : member.workers) {
    const schedule::Grant& grant =
        situation.attempts.at(worker.attempt.trial).worker(worker.rank).grant;
    holders.push_back({worker.attempt.trial, &cluster.shape(grant.shape), &grant.devices});
  }
  std::ranges::stable_sort(holders, {}, &schedule::Holder::trial);
  Wait wait{"resources", "next trial " + schedule::explain_shortage(shape, name, books, holders)};
  if (books.lacks(shape, schedule::Dimension::kGpus) && !member.conditions.busy_gpus.empty()) {
    wait.message += "; " + describe_busy(member.conditions);
    if (!books.emptied().fits(shape)) wait = {"gpu_busy", wait.message, 0};
  }
  return wait;
}

std::optional<Wait> wait_for_node(NodeId node, const Situation& situation) {
  const Fleet& fleet = situation.fleet;
  const Fleet::Member& member = fleet.member(node);
  const std::string& name = member.offer.name;
  const bool is_local = fleet.pool_of(node).is_local();
  const Seconds tell_at = situation.attempts.empty() ? member.since + kRemotePatience : kNever;
  if (member.phase == Phase::kStarting && is_local) {
    return Wait{"node", "trials of an earlier run are still ending on " + name,
                member.since + kPatience};
  }
  if (member.phase == Phase::kStarting) {
    return Wait{"node", name + " is getting its files, or ending the trials of an earlier run",
                tell_at};
  }
  if (member.phase > Phase::kStarting) return std::nullopt;
  if (!fleet.is_host(node)) {
    if (member.phase == Phase::kAbsent) return std::nullopt;
    return Wait{"pending", name + " is pending: " + member.note, tell_at};
  }
  if (is_local) return Wait{"node", name + " is being started again"};
  if (member.note.empty())
    return Wait{"node", "connecting to " + name + ", and running its setup", tell_at};
  return Wait{"node", name + " cannot be used for now: " + member.note};
}

void add_waits_on_nodes(ShapeId shape, const Situation& situation, std::vector<Wait>& waits) {
  const Fleet& fleet = situation.fleet;
  std::map<Phase, int> named;
  for (NodeId node; node.index() < fleet.members().size(); ++node.value) {
    const Phase phase = fleet.member(node).phase;
    int& count = named[phase];
    if (count == kMostNamed) continue;
    auto wait = phase == Phase::kReady ? wait_for_room(node, shape, situation)
                                       : wait_for_node(node, situation);
    if (!wait) continue;
    waits.push_back(std::move(*wait));
    ++count;
  }
}

void add_imports(const Situation& situation, std::vector<Wait>& waits) {
  int named = 0;
  for (const Fleet::Member& member : situation.fleet.members()) {
    if (!member.conditions.importing || member.phase != Phase::kReady) continue;
    waits.push_back({"import", "Python is importing the function on " + member.offer.name,
                     situation.attempts.empty() ? member.since + kImportPatience : kNever});
    if (++named == kMostNamed) return;
  }
}

// The trials that wait for this have already been sent to their node, so none may be left to start.
void add_shortages(const Situation& situation, std::vector<Wait>& waits) {
  int named = 0;
  for (const Fleet::Member& member : situation.fleet.members()) {
    if (member.conditions.shortage.empty() || member.phase != Phase::kReady) continue;
    waits.push_back({"shortage",
                     fmt::format("{} cannot start more trials for now ({}); see ulimit -n and -u",
                                 member.offer.name, printable(member.conditions.shortage)),
                     0});
    if (++named == kMostNamed) return;
  }
}

void add_backoff(const Situation& situation, Seconds now, std::vector<Wait>& waits) {
  if (situation.next && situation.next_start > now) {
    waits.push_back(
        {"backoff", "trials are failing one after another, so the next start slowly", 0});
  }
  if (situation.delayed > 0) {
    waits.push_back(
        {"retry", count_of(situation.delayed, "trial") + " will be retried after a pause"});
  }
}

void add_leases(const Situation& situation, Seconds now, std::vector<Wait>& waits) {
  const auto until = [&](Seconds time) {
    return fmt::format("so no second copy starts for up to {}",
                       format_duration(std::max(time - now, 0.0)));
  };
  if (const auto end = situation.earlier_trials_end) {
    waits.push_back({"lease",
                     "trials of an earlier run may still be alive on their nodes, " + until(*end),
                     situation.started_at + kPatience + kPatience});
  }
  for (const auto& [node, lease_expires_at] : situation.lease_expires_at.all()) {
    if (situation.fleet.pool_of(node).is_local() || std::ssize(waits) >= kMostNamed) continue;
    const Fleet::Member& member = situation.fleet.member(node);
    waits.push_back({"lease", fmt::format("{} may still be alive on {}, which was lost, {}",
                                          count_of(std::ssize(member.workers), "trial"),
                                          member.offer.name, until(lease_expires_at))});
  }
}

}  // namespace

std::vector<Wait> find_waits(const Situation& situation, Seconds now) {
  if (situation.locked_since) {
    return {{"store",
             "another program holds a lock on sweep.db; running trials go on, and their results "
             "are kept until it lets go",
             *situation.locked_since + kPatience}};
  }
  if (situation.stopping) return {{"stopping", "no more trials start: " + *situation.stopping}};
  std::vector<Wait> waits;
  add_leases(situation, now, waits);
  if (situation.excluded > 0) {
    constexpr std::int64_t kMany = 2'000'000;  // a second or so
    waits.push_back({"search", "looking for a point that passes the constraints",
                     situation.excluded >= kMany ? 0 : kNever});
  }
  add_imports(situation, waits);
  add_shortages(situation, waits);
  add_backoff(situation, now, waits);
  if (situation.choosing)
    waits.push_back({"search", "the sampler is choosing the next configuration"});
  const bool only_imports =
      situation.attempts.empty() && std::ranges::count(waits, "import", &Wait::reason) > 0;
  if (!situation.next || only_imports) return waits;
  if (situation.jobs_limit) {
    waits.push_back({"jobs", fmt::format("next trial waits for a running one to end, as jobs is {}",
                                         *situation.jobs_limit)});
    return waits;
  }
  if (const auto& shape = situation.fleet.cluster().shape(*situation.next); shape.workers > 1) {
    waits.push_back(
        {"resources", "next trial needs " + schedule::describe(shape) + ", all at once"});
  }
  add_waits_on_nodes(*situation.next, situation, waits);
  for (const std::string& trouble : situation.pool_troubles) waits.push_back({"pool", trouble});
  return waits;
}

}  // namespace winnow::driver
