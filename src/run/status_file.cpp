#include "run/status_file.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/prefix.h"
#include "schedule/explain.h"

namespace winnow::run {
namespace {

using driver::NodeStatus;

List gpus_of(const NodeStatus& node) {
  const auto& busy = node.conditions.busy_gpus;
  List gpus;
  for (const Gpu& gpu : node.resources.capacity().gpus) {
    const auto other = std::ranges::find(busy, gpu.id, &protocol::BusyGpu::id);
    const bool taken = other != busy.end();
    gpus.emplace_back(Table{{"id", gpu.id},
                            {"model", gpu.model},
                            {"memory_bytes", gpu.memory},
                            {"free", taken ? 0 : node.resources.free_share(gpus.size()).real()},
                            {"used_by", taken ? Value(other->user) : Value()}});
  }
  return gpus;
}

// It moves its values into the table, which an initializer list would copy.
template <std::size_t Size>
Table table_of(std::pair<const char*, Value> (&&entries)[Size]) {
  return {std::make_move_iterator(entries), std::make_move_iterator(entries + Size)};
}

Table as_table(const NodeStatus& node) {
  const schedule::Capacity& capacity = node.resources.capacity();
  List trials;
  List holders;
  for (const driver::WorkerStatus& worker : node.workers) {
    const auto [trial, attempt] = worker.id.attempt;
    if (trials.empty() || trials.back() != trial.value) trials.emplace_back(trial.value);
    List gpus;
    for (const std::size_t device : worker.devices) gpus.emplace_back(capacity.gpus[device].id);
    holders.emplace_back(table_of({{"trial", trial.value},
                                   {"attempt", attempt},
                                   {"rank", worker.id.rank},
                                   {"started_at", worker.started_at},
                                   {"needs", schedule::needs_of(*worker.shape)},
                                   {"returning_bytes", worker.returning},
                                   {"cpus", Value::list_of(worker.cpus)},
                                   {"gpus", std::move(gpus)}}));
  }
  return table_of({{"name", node.name},
                   {"state", name_of(node.state)},
                   {"reason", node.reason.empty() ? Value() : Value(node.reason)},
                   {"trials", std::move(trials)},
                   {"total", schedule::free_on(schedule::Node(capacity))},
                   {"free", schedule::free_on(node.resources)},
                   {"gpus", gpus_of(node)},
                   {"holders", std::move(holders)}});
}

// Sums the resources of the nodes that are in use.
std::vector<ResourceUsage> usage_of(const driver::Status& status) {
  constexpr std::size_t kMostShown = 20;
  std::vector<ResourceUsage> uses{{"CPUs"}, {"GPUs"}, {"memory"}};
  const auto add = [](ResourceUsage& use, double total, double free) {
    use.total += total;
    use.used += total - free;
  };
  for (const std::optional<NodeStatus>& node : status.nodes) {
    if (!node || (node->workers.empty() && node->state != NodeStatus::State::kReady &&
                  node->state != NodeStatus::State::kPaused))
      continue;
    const schedule::Node& free = node->resources;
    const schedule::Capacity& total = free.capacity();
    add(uses[0], total.cpus.real(), free.free_cpus().real());
    for (std::size_t gpu = 0; gpu < total.gpus.size(); ++gpu)
      add(uses[1], 1, free.is_blocked(gpu) ? 0 : free.free_share(gpu).real());
    add(uses[2], static_cast<double>(total.memory), static_cast<double>(free.free_memory()));
    for (const auto& [name, amount] : total.custom) {
      const auto known = std::ranges::find(uses, name, &ResourceUsage::name);
      add(known != uses.end() ? *known : uses.emplace_back(ResourceUsage{name}), amount.real(),
          free.free_custom(name).real());
    }
  }
  uses.resize(std::min(uses.size(), kMostShown));
  return uses;
}

}  // namespace

void StatusFile::update(const driver::Status& status) {
  node_lines_.resize(status.nodes.size());
  for (const NodeId id : status.changed_nodes) {
    const std::optional<NodeStatus>& node = status.nodes[id.index()];
    node_lines_[id.index()] = node ? "\n" + to_json(as_table(*node)) : "";
  }
  const Table needs =
      status.next_shape != nullptr ? schedule::needs_of(*status.next_shape) : Table();
  List waiting;
  waits_.clear();
  for (const driver::Wait& wait : status.waits) {
    const auto& [reason, text] = waits_.emplace_back(describe(wait, status, sweep_));
    waiting.emplace_back(Table{{"reason", reason}, {"needs", needs}, {"message", text}});
  }
  text_.clear();
  text_ += to_json(std::move(waiting));
  for (const std::string& line : node_lines_) text_ += line;
  summarize(status);
}

void StatusFile::summarize(const driver::Status& status) {
  constexpr std::size_t kMostWaits = 4;
  constexpr std::size_t kLongestWait = 500;
  const Progress& progress = status.progress;
  summary_ = {
      progress.counts, progress.to_start, summary_.started_at, {}, usage_of(status), {}, {}};
  if (progress.time_left) summary_.ends_at = status.at + *progress.time_left;
  std::array<std::int64_t, kNames<NodeStatus::State>.size()> nodes{};
  for (const std::optional<NodeStatus>& node : status.nodes) {
    if (node) ++nodes.at(static_cast<std::size_t>(node->state));
  }
  for (std::size_t state = 0; state < nodes.size(); ++state) {
    if (nodes.at(state) > 0)
      summary_.nodes.emplace(kNames<NodeStatus::State>.at(state), nodes.at(state));
  }
  for (const WaitMessage& wait : std::span(waits_).first(std::min(waits_.size(), kMostWaits)))
    summary_.waiting.emplace_back(utf8_prefix(wait.text, kLongestWait));
}

}  // namespace winnow::run
