#include "terminal/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/toml_text.h"
#include "os/files.h"
#include "terminal/format.h"
#include "terminal/rows.h"

namespace winnow::terminal {

namespace {

Value as_list(const std::vector<TrialId>& trials) {
  List ids;
  for (const TrialId trial : trials) ids.emplace_back(trial.value);
  return ids;
}

Value as_object(const std::optional<Interval>& interval) {
  if (!interval) return {};
  return Table{{"mean", interval->mean}, {"low", interval->low}, {"high", interval->high}};
}

bool is_winner(const store::Ranked::Confirmation& confirmation) {
  return confirmation.verdict == Standing::Verdict::kLeads && confirmation.level_with.empty();
}

std::string_view verdict_of(const store::Ranked::Confirmation& confirmation) {
  const bool leads = confirmation.verdict == Standing::Verdict::kLeads;
  if (confirmation.ignores_seeds && (leads || confirmation.verdict == Standing::Verdict::kLevel))
    return "untested";
  return is_winner(confirmation) ? "wins" : leads ? "level" : name_of(confirmation.verdict);
}

std::string describe(const Interval& interval) {
  return fmt::format("{:.4g} ({:.4g} to {:.4g})", interval.mean, interval.low, interval.high);
}

// These are the columns before the parameters. Each is shown if any row has a value in it.
Table summary_of(const store::Ranked& ranked, bool with_space, bool with_repeats) {
  Table cells{{"trial", ranked.trials.front().value},
              {"in_space", with_space ? Value(ranked.in_space) : Value()},
              {"repeats", with_repeats ? Value(ranked.trials.size()) : Value()}};
  for (const store::Ranked::Score& score : ranked.objectives) {
    cells.emplace_back(score.metric, score.mean);
    cells.emplace_back("std", score.deviation);
    cells.emplace_back("gain", ranked.is_baseline ? Value("baseline") : Value(score.gain));
  }
  const auto& confirmation = ranked.confirmation;
  const Value value = as_object(confirmation ? confirmation->value : std::nullopt);
  cells.emplace_back("verdict", confirmation ? Value(verdict_of(*confirmation)) : Value());
  cells.emplace_back("seeds", confirmation ? Value(confirmation->trials.size()) : Value());
  for (const char* part : {"mean", "low", "high"}) cells.emplace_back(part, value[part]);
  return cells;
}

}  // namespace

Table as_object(const store::Ranked& ranked) {
  Table means;
  Table gains;
  Table deviations;
  for (const store::Ranked::Score& score : ranked.objectives) {
    means.emplace_back(score.metric, score.mean);
    if (score.deviation) deviations.emplace_back(score.metric, score.deviation);
    if (score.gain) gains.emplace_back(score.metric, score.gain);
  }
  Table object{{"config_id", ranked.config.value},
               {"trials", as_list(ranked.trials)},
               {"params", ranked.params},
               {"metrics", ranked.metrics},
               {"objectives", std::move(means)}};
  if (!ranked.in_space) object.emplace_back("in_space", false);
  if (!deviations.empty()) object.emplace_back("objectives_std", std::move(deviations));
  if (ranked.is_baseline) object.emplace_back("is_baseline", true);
  if (!gains.empty()) object.emplace_back("gains", std::move(gains));
  if (const auto& confirmation = ranked.confirmation) {
    object.emplace_back(
        "confirmation",
        Table{
            {"verdict", verdict_of(*confirmation)},
            {"trials", as_list(confirmation->trials)},
            {"objective", as_object(confirmation->value)},
            {"gain", as_object(confirmation->ignores_seeds ? std::nullopt : confirmation->gain)}});
  }
  return object;
}

Table as_object(const Counts& counts) {
  Table object;
  for (std::size_t state = 0; state < kNames<State>.size(); ++state)
    object.emplace_back(kNames<State>.at(state), counts[static_cast<State>(state)]);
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
  const Table& gains = ranked["gains"].or_empty<Table>();
  std::string gain = ranked["is_baseline"] == true ? "; the baseline" : "";
  if (gain.empty() && gains.size() == 1) {
    const double amount = gains[0].second.number().value_or(0);
    gain = fmt::format("; {:.4g} {} than the baseline", std::abs(amount),
                       amount < 0 ? "worse" : "better");
  }
  return fmt::format("{} ({}trial {}{}{})", join(scores, ", "),
                     trials.size() > 1 ? "mean and deviation of " : "", readable(trials.at(0)),
                     trials.size() > 1 ? fmt::format(" and {} more", trials.size() - 1) : "", gain);
}

std::vector<std::string> describe_race(const store::Ranked& leader) {
  if (!leader.confirmation) return {};
  const store::Ranked::Confirmation& race = *leader.confirmation;
  if (!race.value) return {"not confirmed: each configuration failed on a fresh seed"};
  if (race.verdict == Standing::Verdict::kMisses)
    return {"not confirmed: no configuration meets search.require on fresh seeds"};
  if (race.verdict == Standing::Verdict::kBehind)
    return {"not confirmed: the better ones failed on a fresh seed, or missed search.require"};
  if (race.ignores_seeds) {
    return {
        "not confirmed: every seed gave the same values; if the script is random, pass it "
        "{@seed} or have it read $WINNOW_SEED"};
  }
  std::vector<std::string> rivals;
  for (const TrialId trial : race.level_with) rivals.push_back(std::to_string(trial.value));
  const std::string name =
      leader.is_baseline ? "the baseline" : fmt::format("trial {}", leader.trials[0].value);
  const std::string outcome =
      is_winner(race) ? name + " wins"
                      : fmt::format("{} leads, but cannot be told apart from trial{} {}", name,
                                    rivals.size() > 1 ? "s" : "", join(rivals, ", "));
  std::vector<std::string> lines{
      fmt::format("on {} fresh seeds, {}", race.trials.size(), outcome),
      fmt::format("  its {} there: {}", printable(leader.objectives[0].metric),
                  describe(*race.value))};
  if (race.gain) {
    lines.push_back(fmt::format("  its gain over the baseline: {}{}", describe(*race.gain),
                                race.gain->low > 0 ? "" : ", which may be luck"));
  }
  return lines;
}

std::string folder_of(const store::Ranked& ranked, const std::string& directory) {
  std::vector<TrialId> trials{ranked.trials[0]};
  if (ranked.confirmation)
    std::ranges::copy(ranked.confirmation->trials, std::back_inserter(trials));
  const auto path_of = [&](TrialId trial) { return directory + "/" + trial_folder(trial); };
  const auto kept = std::ranges::find_if(
      trials, [&](TrialId trial) { return !os::list_folder(path_of(trial)).empty(); });
  return path_of(kept != trials.end() ? *kept : trials[0]);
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
    for (const std::string& line : describe_race(ranking[0])) out.line(line);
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
  std::vector<Table> summaries;
  for (const store::Ranked& ranked : ranking)
    summaries.push_back(summary_of(ranked, has_outside, repeated));
  std::vector<std::size_t> shown;
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < summaries[0].size(); ++i) {
    if (std::ranges::all_of(summaries,
                            [&](const Table& cells) { return cells[i].second.is_null(); }))
      continue;
    shown.push_back(i);
    columns.push_back(summaries[0][i].first);
  }
  columns.insert(columns.end(), params.begin(), params.end());
  const auto table = make_row_writer(RowFormat::kTable, out);
  table->start(columns);
  for (std::size_t place = 0; const store::Ranked& ranked : ranking) {
    List row;
    for (const std::size_t i : shown) row.push_back(summaries[place][i].second);
    ++place;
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
