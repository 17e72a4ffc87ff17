#include "driver/status_board.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/prefix.h"
#include "base/text.h"
#include "schedule/explain.h"

namespace winnow::driver {
namespace {

constexpr Seconds kPostCost = 0.1;
constexpr Seconds kCostPerTrial = 0.0005;
constexpr Seconds kCostPerNode = 0.0005;
constexpr Seconds kAllowance = 1;
constexpr Seconds kTellAgainAfter = 60;

std::string_view state_of(const Fleet& fleet, NodeId node) {
  using Phase = Fleet::Phase;
  const Fleet::Member& member = fleet.member(node);
  if (member.phase >= Phase::kLeaving) return "leaving";
  if (member.phase == Phase::kReady && member.benched) return "set_aside";
  if (member.phase == Phase::kReady)
    return member.conditions.low_memory || !member.conditions.shortage.empty() ? "paused" : "ready";
  if (member.phase == Phase::kStarting) return "starting";
  if (member.phase == Phase::kPending && (!fleet.is_host(node) || member.note.empty()))
    return "pending";
  return member.known ? "lost" : "unreachable";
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

Value describe_node(NodeId node, const Situation& situation) {
  const Fleet& fleet = situation.fleet;
  const Fleet::Member& member = fleet.member(node);
  if (member.phase == Fleet::Phase::kAbsent && !fleet.is_host(node) && fleet.is_idle(node))
    return {};
  std::vector<WorkerId> workers = member.workers;
  std::ranges::sort(workers);
  List trials;
  List holders;
  for (const auto& [id, rank] : workers) {
    const Attempt& attempt = situation.attempts.at(id.trial);
    const Worker& worker = attempt.worker(rank);
    if (trials.empty() || trials.back() != id.trial.value) trials.emplace_back(id.trial.value);
    holders.emplace_back(
        Table{{"trial", id.trial.value},
              {"attempt", id.number},
              {"rank", rank},
              {"started_at", attempt.started_at},
              {"needs", schedule::needs_of(fleet.cluster().shape(attempt.need.shape))},
              {"returning_bytes", worker.returning},
              {"cpus", Value::list_of(worker.cpus)},
              {"gpus", Value::list_of(fleet.gpu_ids(worker.grant))}});
  }
  const schedule::Node& books = fleet.cluster().node(node);
  Table table{{"name", member.offer.name},
              {"state", state_of(fleet, node)},
              {"reason", member.note.empty() ? Value() : Value(member.note)}};
  table.emplace_back("trials", std::move(trials));
  table.emplace_back("total", schedule::free_on(schedule::Node(member.offer.capacity)));
  table.emplace_back("free", schedule::free_on(books));
  table.emplace_back("gpus", describe_gpus(member, books));
  table.emplace_back("holders", std::move(holders));
  return table;
}

StatusSummary gist_of(const Progress& progress, const std::vector<Wait>& waits, Seconds started_at,
                      Seconds now) {
  constexpr std::size_t kMostWaits = 4;
  constexpr std::size_t kLongestWait = 500;
  StatusSummary gist;
  gist.counts = progress.counts;
  gist.to_start = progress.to_start;
  gist.started_at = started_at;
  if (progress.time_left) gist.ends_at = now + *progress.time_left;
  for (const Wait& wait : std::span(waits).first(std::min(waits.size(), kMostWaits)))
    gist.waiting.emplace_back(utf8_prefix(wait.message, kLongestWait));
  return gist;
}

}  // namespace

Seconds StatusBoard::due() const {
  return std::max(changed_ ? 0 : look_again_at_, spent_until_ - kAllowance);
}

void StatusBoard::post(const Situation& situation, const Progress& progress,
                       std::span<const NodeId> changed, Seconds now) {
  const Fleet& fleet = situation.fleet;
  changed_ = false;
  nodes_.resize(fleet.members().size());
  spent_until_ = std::max(spent_until_, now) + kPostCost +
                 (kCostPerNode * static_cast<double>(nodes_.size())) +
                 (kCostPerTrial * static_cast<double>(situation.attempts.size()));
  for (const NodeId node : changed) {
    const Value described = describe_node(node, situation);
    nodes_[node.index()] = described.is_null() ? "" : to_json(described);
    usage_.update(node, described);
  }
  const std::vector<Wait> waits = find_waits(situation, now);
  const Table needs = situation.next
                          ? schedule::needs_of(situation.fleet.cluster().shape(*situation.next))
                          : Table();
  List waiting;
  for (const Wait& wait : waits) {
    waiting.emplace_back(
        Table{{"reason", wait.reason}, {"needs", needs}, {"message", wait.message}});
  }
  std::string json;
  json.reserve(size_ + (size_ / 8));
  StatusSummary gist = gist_of(progress, waits, situation.started_at, now);
  usage_.describe(gist);
  json.append(R"({"gist": )").append(to_json(gist.json())).append(kAfterGist);
  for (const std::string& node : nodes_) {
    if (!node.empty()) json.append(json.ends_with('[') ? "" : ", ").append(node);
  }
  json += R"(], "waiting": )" + to_json(waiting) + "}";
  size_ = json.size();
  observer_.status(std::move(json));
  tell(waits, needs, now);
  const bool waiting_for_gpus = std::ranges::count(waits, "gpu_busy", &Wait::reason) > 0;
  for (const NodeId node : changed) tell_of_skipped_gpus(fleet.member(node), waiting_for_gpus);
}

void StatusBoard::tell(const std::vector<Wait>& waits, const Table& needs, Seconds now) {
  // One that is told only if it lasts may be nothing but a node's ordinary start.
  if (!waits.empty() && (waits[0].tell_at == kNever || now >= waits[0].tell_at)) {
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

void StatusBoard::tell_of_skipped_gpus(const Fleet::Member& member, bool waiting_for_them) {
  const std::string& name = member.offer.name;
  for (const protocol::BusyGpu& gpu : member.conditions.busy_gpus) {
    if (!skipped_gpus_.emplace(name, gpu.id).second || waiting_for_them) continue;
    observer_.notice(
        printable(fmt::format("skipping GPU {} of {} while {} uses it", gpu.id, name, gpu.user)));
  }
}

}  // namespace winnow::driver
