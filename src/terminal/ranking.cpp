#include "terminal/ranking.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/toml_text.h"
#include "terminal/format.h"
#include "terminal/rows.h"

namespace winnow::terminal {

Table as_object(const store::Ranked& ranked) {
  Table means;
  Table deviations;
  for (const store::Ranked::Score& score : ranked.objectives) {
    means.emplace_back(score.metric, score.mean);
    if (score.deviation) deviations.emplace_back(score.metric, score.deviation);
  }
  List trials;
  for (const TrialId trial : ranked.trials) trials.emplace_back(trial.value);
  Table object{{"config_id", ranked.config.value},
               {"trials", std::move(trials)},
               {"params", ranked.params},
               {"metrics", ranked.metrics},
               {"objectives", std::move(means)}};
  if (!ranked.in_space) object.emplace_back("in_space", false);
  if (!deviations.empty()) object.emplace_back("objectives_std", std::move(deviations));
  return object;
}

std::string describe_result(const Value& ranked) {
  std::vector<std::string> scores;
  for (const auto& [metric, mean] : ranked["objectives"].or_empty<Table>()) {
    const Value& deviation = ranked["objectives_std"][metric];
    scores.push_back(fmt::format(
        "{} {}{}", printable(metric), readable(mean),
        deviation.is_null() ? "" : fmt::format(" +/- {:.3g}", deviation.or_empty<double>())));
  }
  const List& trials = ranked["trials"].or_empty<List>();
  return fmt::format("{} ({}trial {}{})", join(scores, ", "),
                     trials.size() > 1 ? "mean and deviation of " : "", readable(trials.at(0)),
                     trials.size() > 1 ? fmt::format(" and {} more", trials.size() - 1) : "");
}

std::string describe_better_outside(const store::Ranked& ranked) {
  return fmt::format("note: {} was better, but is no longer in the space; see winnow best --all",
                     describe_result(as_object(ranked)));
}

void print_winners(std::span<const store::Ranked> ranking, Output& out) {
  constexpr std::size_t kMostShown = 10;
  if (ranking.size() > 1) {
    out.line(fmt::format("best: {} configurations, none better in every objective{}",
                         ranking.size(),
                         ranking.size() > kMostShown ? "; winnow best lists them all" : ""));
    print_ranking(ranking.first(std::min(ranking.size(), kMostShown)), out);
  } else if (!ranking.empty()) {
    out.line("best: " + describe_result(as_object(ranking[0])));
    for (const auto& [name, value] : ranking[0].params)
      out.line("  " + printable(name + " = " + to_text(value)));
  }
}

void print_ranking(std::span<const store::Ranked> ranking, Output& out) {
  if (ranking.empty()) return;
  const bool repeated =
      std::ranges::any_of(ranking, [](const auto& one) { return one.trials.size() > 1; });
  std::vector<std::string> params;
  for (const store::Ranked& ranked : ranking) {
    for (const auto& entry : ranked.params) {
      if (std::ranges::count(params, entry.first) == 0) params.push_back(entry.first);
    }
  }
  const bool has_outside = !std::ranges::all_of(ranking, &store::Ranked::in_space);
  std::vector<std::string> columns{"trial"};
  if (has_outside) columns.emplace_back("in_space");
  if (repeated) columns.emplace_back("repeats");
  for (const store::Ranked::Score& score : ranking[0].objectives) {
    columns.push_back(score.metric);
    if (repeated) columns.emplace_back("std");
  }
  columns.insert(columns.end(), params.begin(), params.end());
  const auto table = make_row_writer(RowFormat::kTable, out);
  table->start(columns);
  for (const store::Ranked& ranked : ranking) {
    List row{ranked.trials.front().value};
    if (has_outside) row.emplace_back(ranked.in_space);
    if (repeated) row.emplace_back(ranked.trials.size());
    for (const store::Ranked::Score& score : ranked.objectives) {
      row.emplace_back(score.mean);
      if (repeated) row.emplace_back(score.deviation);
    }
    const Value values = ranked.params;
    for (const std::string& name : params) row.push_back(values[name]);
    table->add(row);
  }
  table->finish();
}

void print_ranking_as_toml(std::span<const store::Ranked> ranking, Output& out) {
  for (const store::Ranked& ranked : ranking) {
    if (&ranked != ranking.data()) out.line("");
    std::vector<std::string> scores;
    for (const store::Ranked::Score& score : ranked.objectives)
      scores.push_back(printable(score.metric) + " = " + to_text(score.mean));
    out.line(fmt::format("# trial {}: {}", ranked.trials.front().value, join(scores, ", ")));
    if (ranking.size() > 1) out.line("[[best]]");
    for (const auto& [name, value] : ranked.params) {
      out.line(toml_key(path_in(ranked.params, name)) + " = " + toml_value(value));
    }
  }
}

}  // namespace winnow::terminal
