#include "report/ranking.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "report/rows.h"

namespace winnow::report {
namespace {

// JSON's escapes are a subset of TOML's.
std::string toml_key(std::string_view name) {
  const bool bare = !name.empty() &&
                    std::ranges::all_of(name, [](char c) { return is_word_char(c) || c == '-'; });
  return bare ? std::string(name) : to_json(name);
}

std::string toml_value(const Value& value) {
  if (value.is_null()) return "{ null = true }";
  if (value.get<std::string>() != nullptr) return to_json(value);
  std::vector<std::string> items;
  for (const Value& item : value.or_empty<List>()) items.push_back(toml_value(item));
  for (const auto& [name, item] : value.or_empty<Table>()) {
    items.push_back(toml_key(name) + " = " + toml_value(item));
  }
  if (value.get<List>() != nullptr) return "[" + join(items, ", ") + "]";
  return value.get<Table>() != nullptr ? "{ " + join(items, ", ") + " }" : spell(value);
}

}  // namespace

Table as_object(const store::Ranked& ranked, const std::string& metric) {
  List trials;
  for (const TrialId trial : ranked.trials) trials.emplace_back(trial.value);
  return {{"config_id", ranked.config.value},
          {"trials", std::move(trials)},
          {"params", ranked.params},
          {"metrics", ranked.metrics},
          {"objectives", Table{{metric, ranked.objective}}}};
}

void print_ranking(std::span<const store::Ranked> ranking, const std::string& metric, Output& out) {
  std::vector<std::string> params;
  for (const store::Ranked& ranked : ranking) {
    for (const auto& entry : ranked.params) {
      if (std::ranges::count(params, entry.first) == 0) params.push_back(entry.first);
    }
  }
  std::vector<std::string> columns{"trial", metric};
  columns.insert(columns.end(), params.begin(), params.end());
  const auto table = make_row_writer(RowFormat::kTable, out);
  table->start(columns);
  for (const store::Ranked& ranked : ranking) {
    List row{ranked.trials.front().value, ranked.objective};
    const Value values = ranked.params;
    for (const std::string& name : params) row.push_back(values[name]);
    table->add(row);
  }
  table->finish();
}

void print_ranking_as_toml(std::span<const store::Ranked> ranking, const std::string& metric,
                           Output& out) {
  for (const store::Ranked& ranked : ranking) {
    if (&ranked != ranking.data()) out.line("");
    out.line(fmt::format("# trial {}: {} = {}", ranked.trials.front().value, printable(metric),
                         spell(ranked.objective)));
    if (ranking.size() > 1) out.line("[[best]]");
    for (const auto& [name, value] : ranked.params) {
      std::vector<std::string> parts;
      for (const std::string_view part : split(name, '.')) parts.push_back(toml_key(part));
      out.line(join(parts, ".") + " = " + toml_value(value));
    }
  }
}

}  // namespace winnow::report
