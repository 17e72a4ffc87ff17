#include "driver/usage.h"

#include <algorithm>
#include <cmath>

namespace winnow::driver {

void Usage::update(NodeId node, const Value& described) {
  entries_.resize(std::max(entries_.size(), node.index() + 1));
  Entry& entry = entries_[node.index()];
  count(entry, -1);
  entry = {described["state"].or_empty<std::string>(), {}};
  const auto add = [&](std::string name, const Value& total, const Value& free) {
    const double all = total.number().value_or(0);
    entry.uses.push_back({std::move(name), all - free.number().value_or(0), all});
  };
  if (entry.state == "ready" || entry.state == "paused" ||
      !described["trials"].or_empty<List>().empty()) {
    const Value& total = described["total"];
    const Value& free = described["free"];
    add("CPUs", total["cpus"], free["cpus"]);
    add("GPUs", total["gpus"], free["gpus"]);
    add("memory", total["memory_bytes"], free["memory_bytes"]);
    for (const auto& [name, amount] : total["custom"].or_empty<Table>())
      add(name, amount, free["custom"][name]);
  }
  count(entry, 1);
}

void Usage::count(const Entry& entry, int times) {
  if (entry.state.empty()) return;
  states_[entry.state] += times;
  if (states_[entry.state] == 0) states_.erase(entry.state);
  for (const auto& [name, used, total] : entry.uses) {
    const auto known = std::ranges::find(uses_, name, &StatusSummary::Use::name);
    StatusSummary::Use& sum =
        known != uses_.end() ? *known : uses_.emplace_back(StatusSummary::Use{name});
    sum.used += times * used;
    sum.total += times * total;
  }
}

void Usage::describe(StatusSummary& gist) const {
  // The sums drift as fractions come and go.
  const auto rounded = [](double sum) { return std::abs(std::round(sum * 1e4) / 1e4); };
  for (const auto& [name, used, total] : uses_)
    gist.uses.push_back({name, rounded(used), rounded(total)});
  gist.nodes = states_;
}

}  // namespace winnow::driver
