#include "model/status.h"

namespace winnow {

Table StatusSummary::json() const {
  List all_counts;
  for (std::size_t state = 0; state < kNames<State>.size(); ++state)
    all_counts.emplace_back(counts[static_cast<State>(state)]);
  List all_uses;
  for (const auto& [name, used, total] : uses) all_uses.emplace_back(List{name, used, total});
  return {{"counts", std::move(all_counts)},   {"to_start", to_start},
          {"started_at", started_at},          {"ends_at", ends_at},
          {"uses", std::move(all_uses)},       {"states", Table(nodes.begin(), nodes.end())},
          {"waiting", Value::list_of(waiting)}};
}

StatusSummary StatusSummary::from(const Value& json) {
  StatusSummary summary;
  const List& counts = json["counts"].or_empty<List>();
  for (std::size_t state = 0; state < std::min(counts.size(), kNames<State>.size()); ++state)
    summary.counts[static_cast<State>(state)] = counts[state].or_empty<std::int64_t>();
  if (const auto* count = json["to_start"].get<std::int64_t>()) summary.to_start = *count;
  summary.started_at = json["started_at"].number().value_or(0);
  summary.ends_at = json["ends_at"].number();
  for (const Value& use : json["uses"].or_empty<List>()) {
    const List& parts = use.or_empty<List>();
    if (parts.size() < 3) continue;
    summary.uses.push_back(
        {to_text(parts[0]), parts[1].or_empty<double>(), parts[2].or_empty<double>()});
  }
  for (const auto& [state, count] : json["states"].or_empty<Table>())
    summary.nodes[state] = count.or_empty<std::int64_t>();
  for (const Value& message : json["waiting"].or_empty<List>())
    summary.waiting.push_back(to_text(message));
  return summary;
}

}  // namespace winnow
