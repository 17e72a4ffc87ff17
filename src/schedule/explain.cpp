#include "schedule/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"

namespace winnow::schedule {
namespace {

Value number(Amount amount) {
  return amount.is_whole() ? Value(amount.floor()) : Value(amount.real());
}

std::string amount_of(Amount amount, std::string_view noun) {
  const bool plural = amount.units == 0 || amount > Amount::whole(1);
  return fmt::format("{} {}{}", amount.text(), noun, plural ? "s" : "");
}

std::string join_in_words(std::span<const std::string> items,
                          std::string_view last_separator = " and ") {
  if (items.size() < 2) return join(items, "");
  return fmt::format("{}{}{}", join(items.first(items.size() - 1), ", "), last_separator,
                     items.back());
}

std::string gpu_need(const Shape& shape) {
  const std::string size = format_size(shape.gpu_memory);
  const Amount gpus = shape.auto_gpu == AutoGpu::kNo ? shape.gpus : Amount::whole(1);
  std::string need = gpus.units > 0 ? amount_of(gpus, "GPU") : size + " of one GPU";
  if (shape.auto_gpu == AutoGpu::kPacked) need = "room on a GPU";
  if (gpus.units > 0 && shape.gpu_memory > 0) need += " with at least " + size;
  std::vector<std::string> models;
  for (const std::string& model : shape.gpu_models) models.push_back(quote(model));
  return models.empty() ? need : need + " of model " + join_in_words(models, " or ");
}

// A shortage is one thing that a shape needs and a node lacks.
struct Shortage {
  std::string need;
  std::string total;  // The empty node has this much.
  std::string free;
  std::function<bool(const Holder&)> holds = [](const Holder&) { return false; };
};

std::string why_no_more(const Node& node, std::size_t device) {
  if (node.trials_on(device) >= node.crowd_limits().on_device)
    return "more have run out of its memory";
  switch (node.packing(device).limit) {
    case Packing::Limit::kMeasuring: return "they are still being measured";
    case Packing::Limit::kUnmeasurable: return "its use cannot be measured";
    case Packing::Limit::kMemory: return "its memory is full";
    case Packing::Limit::kTime: return "it has no time to spare";
    default: return "a trial needs it alone";
  }
}

// Devices that have the same reason are named together.
std::string describe_packing(const Shape& shape, const Node& node) {
  std::map<std::string, std::vector<std::string>> ids;
  for (std::size_t device = 0; const Gpu& gpu : node.capacity().gpus) {
    if (suits(gpu, shape) && node.trials_on(device) > 0)
      ids[why_no_more(node, device)].push_back(printable(gpu.id));
    ++device;
  }
  std::vector<std::string> parts;
  parts.reserve(ids.size());
  for (const auto& [why, some] : ids)
    parts.push_back(fmt::format("on GPU {}, as {}", join_in_words(some), why));
  return parts.empty() ? "none" : "no more " + join(parts, ", or ");
}

Shortage gpu_shortage(const Shape& shape, const Node& node) {
  const auto& gpus = node.capacity().gpus;
  std::vector<std::string> kinds;
  std::int64_t suitable = 0;
  std::int64_t idle = 0;
  Amount largest_share;
  Bytes largest_size = 0;
  Bytes of_others = 0;
  bool is_crowded = false;
  for (std::size_t device = 0; device < gpus.size(); ++device) {
    const Gpu& gpu = gpus[device];
    const std::string kind = (gpu.model.empty() ? "unknown model" : printable(gpu.model)) +
                             " with " +
                             (gpu.memory > 0 ? format_size(gpu.memory) : "unknown memory");
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    if (!suits(gpu, shape)) continue;
    ++suitable;
    if (node.is_blocked(device)) continue;
    if (node.is_idle(device)) ++idle;
    of_others += node.held_by_others(device);
    is_crowded = is_crowded || node.trials_on(device) >= node.crowd_limits().on_device;
    largest_share = std::max(largest_share, node.free_share(device));
    largest_size = std::max(largest_size, node.free_gpu_memory(device));
  }
  Shortage shortage{.need = gpu_need(shape),
                    .total = suitable == 0 ? "none" : std::to_string(suitable),
                    .free = fmt::format("{} of {} free", idle, suitable)};
  if (suitable < std::ssize(gpus))
    shortage.total += " such (its GPUs: " + join_in_words(kinds) + ")";
  if (shape.shares_gpu()) {
    shortage.free =
        fmt::format("at most {} free on any one GPU",
                    shape.gpu_memory > 0 ? format_size(largest_size) : largest_share.text());
  }
  if (shape.shares_gpu() && shape.gpu_memory > 0 && of_others > 0)
    shortage.free += ", as other programs hold " + format_size(of_others);
  if (shape.shares_gpu() && is_crowded)
    shortage.free += fmt::format(", but runs only {} on one, as more have run out of its memory",
                                 node.crowd_limits().on_device);
  if (shape.auto_gpu == AutoGpu::kPacked) shortage.free = describe_packing(shape, node);
  shortage.holds = [&](const Holder& holder) {
    return std::ranges::any_of(*holder.devices,
                               [&](std::size_t device) { return suits(gpus[device], shape); });
  };
  return shortage;
}

Shortage crowd_shortage(const Shape& shape, const Node& node) {
  const auto any = [](const Holder& /*holder*/) { return true; };
  if (shape.is_alone) return {"the node to itself", "", "other trials", any};
  if (node.has_a_trial_alone()) return {"a place", "", "a trial that must run alone", any};
  return {"a place", "",
          fmt::format("room for {}, as more have run out of memory", node.crowd_limits().on_node),
          any};
}

Shortage make_shortage(std::string need, const std::string& free, const std::string& total,
                       std::function<bool(const Holder&)> holds) {
  return {std::move(need), total, fmt::format("{} of {} free", free, total), std::move(holds)};
}

std::vector<Shortage> shortages(const Shape& shape, const Node& node) {
  const Capacity& capacity = node.capacity();
  std::vector<Shortage> all;
  if (node.lacks(shape, Dimension::kCpus)) {
    all.push_back(make_shortage(amount_of(shape.cpus, "CPU"), node.free_cpus().text(),
                                capacity.cpus.text(),
                                [](const Holder& holder) { return holder.shape->cpus.units > 0; }));
  }
  if (node.lacks(shape, Dimension::kGpus)) all.push_back(gpu_shortage(shape, node));
  if (node.lacks(shape, Dimension::kMemory)) {
    all.push_back(make_shortage(format_size(shape.memory) + " of memory",
                                format_size(node.free_memory()), format_size(capacity.memory),
                                [](const Holder& holder) { return holder.shape->memory > 0; }));
  }
  for (const auto& wanted : shape.custom) {
    const std::string& name = wanted.first;
    if (wanted.second <= node.free_custom(name)) continue;
    all.push_back(
        make_shortage(wanted.second.text() + " of " + quote(name), node.free_custom(name).text(),
                      node.emptied().free_custom(name).text(),
                      [&](const Holder& holder) { return holder.shape->custom.contains(name); }));
  }
  for (const std::string& label : shape.labels) {
    if (std::ranges::count(capacity.labels, label) > 0) continue;
    all.push_back({"the label " + quote(label), "no such label", "no such label"});
  }
  if (node.lacks(shape, Dimension::kPerNode)) {
    const std::string limit = std::to_string(shape.per_node.value_or(PerNode{}).trials);
    all.push_back(make_shortage(
        "a place under per_node = " + limit, "0", limit,
        [&](const Holder& holder) { return holder.shape->per_node == shape.per_node; }));
  }
  if (node.lacks(shape, Dimension::kShare))
    all.push_back({"a place", "its share of jobs", "its share of jobs"});
  if (node.lacks(shape, Dimension::kCrowd)) all.push_back(crowd_shortage(shape, node));
  return all;
}

std::string held_by(const Shortage& shortage, std::span<const Holder> holders) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> trials;
  std::int64_t unnamed = 0;
  TrialId last;
  for (const Holder& holder : holders) {
    if (!shortage.holds(holder) || std::exchange(last, holder.trial) == holder.trial) continue;
    if (trials.size() == kMostNamed) {
      ++unnamed;
    } else {
      trials.push_back(std::to_string(holder.trial.value));
    }
  }
  if (trials.empty()) return "";
  if (unnamed > 0) trials.push_back(format_count(unnamed) + " more");
  return fmt::format(" (held by trial{} {})", trials.size() > 1 ? "s" : "", join_in_words(trials));
}

Table numbers(const std::map<std::string, Amount>& amounts) {
  Table table;
  for (const auto& [name, amount] : amounts) table.emplace_back(name, number(amount));
  return table;
}

}  // namespace

std::string describe(const Shape& shape) {
  std::vector<std::string> parts;
  if (shape.cpus.units > 0) parts.push_back(amount_of(shape.cpus, "CPU"));
  if (shape.devices() > 0) parts.push_back(gpu_need(shape));
  if (shape.memory > 0) parts.push_back(format_size(shape.memory) + " of memory");
  for (const auto& [name, amount] : shape.custom) {
    parts.push_back(amount.text() + " of " + quote(name));
  }
  const std::string each = parts.empty() ? "no set resources" : join_in_words(parts);
  return shape.workers == 1 ? each : fmt::format("{} workers with {} each", shape.workers, each);
}

std::string describe(const Capacity& capacity) {
  return describe(Shape{.cpus = capacity.cpus,
                        .memory = capacity.memory,
                        .gpus = Amount::whole(std::ssize(capacity.gpus)),
                        .custom = capacity.custom});
}

std::string explain_shortage(const Shape& shape, std::string_view node_name, const Node& node,
                             std::span<const Holder> holders) {
  std::vector<std::string> parts;
  for (const Shortage& shortage : shortages(shape, node)) {
    parts.push_back(fmt::format("needs {}; {} has {}{}", shortage.need, node_name, shortage.free,
                                held_by(shortage, holders)));
  }
  return join(parts, ". It also ");
}

std::string explain_misfit(const Shape& shape, std::string_view node_name, const Node& node) {
  std::vector<std::string> parts;
  for (const Shortage& shortage : shortages(shape, node)) {
    parts.push_back(
        fmt::format("needs {}, but {} has {}", shortage.need, node_name, shortage.total));
  }
  return join(parts, ". It also ");
}

std::int64_t room_in(std::span<const NodeKind> kinds, const Shape& shape, std::int64_t limit) {
  std::int64_t room = 0;
  for (const NodeKind& kind : kinds) {
    if (room < limit) room += kind.count * Node(kind.capacity).room_for(shape, limit - room);
  }
  return std::min(room, limit);
}

std::string explain_misfit(const Shape& shape, std::span<const NodeKind> kinds) {
  const std::int64_t room = room_in(kinds, shape, shape.workers);
  if (room == shape.workers) return "";
  if (room > 0 || kinds.empty()) {
    return fmt::format("needs {}, but the pool has room for {} at once", describe(shape), room);
  }
  return explain_misfit(shape, kinds[0].name, Node(kinds[0].capacity)) +
         (kinds.size() > 1 ? ", and no other node could hold it either" : "");
}

Table needs_of(const Shape& shape) {
  Table needs;
  if (shape.cpus.units > 0) needs.emplace_back("cpus", number(shape.cpus));
  if (shape.gpus.units > 0) needs.emplace_back("gpus", number(shape.gpus));
  if (shape.gpu_memory > 0) needs.emplace_back("gpu_memory_bytes", shape.gpu_memory);
  if (!shape.gpu_models.empty()) needs.emplace_back("gpu_model", Value::list_of(shape.gpu_models));
  if (shape.memory > 0) needs.emplace_back("memory_bytes", shape.memory);
  if (!shape.custom.empty()) needs.emplace_back("custom", numbers(shape.custom));
  if (!shape.labels.empty()) needs.emplace_back("labels", Value::list_of(shape.labels));
  if (shape.per_node) needs.emplace_back("per_node", shape.per_node->trials);
  if (shape.workers > 1) needs.emplace_back("workers", shape.workers);
  return needs;
}

Table free_on(const Node& node) {
  Amount gpus;
  for (std::size_t device = 0; device < node.capacity().gpus.size(); ++device) {
    if (!node.is_blocked(device)) gpus += node.free_share(device);
  }
  Table free{{"cpus", number(node.free_cpus())},
             {"gpus", number(gpus)},
             {"memory_bytes", node.free_memory()}};
  std::map<std::string, Amount> custom = node.capacity().custom;
  for (auto& [name, amount] : custom) amount = node.free_custom(name);
  if (!custom.empty()) free.emplace_back("custom", numbers(custom));
  return free;
}

}  // namespace winnow::schedule
