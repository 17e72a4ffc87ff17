#include "store/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/pareto.h"
#include "model/spread.h"
#include "store/queries.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

struct Means {
  std::vector<ConfigId> configs;
  std::vector<Losses> losses;
};

Means read_means(Database& database, std::span<const Objective> objectives, Scope scope) {
  Query rows = database.query(fmt::format(
      "SELECT c.id, c.completed, c.in_space, {} FROM {} WHERE +c.score IS NOT NULL AND t.state = "
      "'completed' ORDER BY c.id",
      objective_columns(database, objectives, "t.objective"), kTrialsOfConfigs));
  Means means;
  std::vector<TrialResult> repeats;
  while (rows.next()) {
    if (!scope.has({rows.integer(0)}, rows.integer(2) != 0)) continue;
    Losses& losses = repeats.emplace_back(TrialResult{{}, State::kCompleted}).objectives;
    for (int column = 3; const Objective& objective : objectives)
      losses.push_back(objective.loss(rows[column++].number().value_or(0)));
    if (std::ssize(repeats) < rows.integer(1)) continue;
    means.configs.push_back({rows.integer(0)});
    means.losses.emplace_back();
    for (const Spread& spread : combine(std::exchange(repeats, {})).objectives)
      means.losses.back().push_back(spread.mean);
  }
  return means;
}

std::vector<ConfigId> choose(Database& database, std::span<const Objective> objectives,
                             std::optional<std::int64_t> count, Scope scope) {
  if (objectives.size() == 1) return best_by_score(database, count.value_or(1), scope);
  std::vector<ConfigId> chosen;
  const Means means = read_means(database, objectives, scope);
  for (const auto& front :
       pareto_fronts(means.losses, static_cast<std::size_t>(count.value_or(1)))) {
    for (const std::size_t one : front) chosen.push_back(means.configs[one]);
  }
  if (count && std::ssize(chosen) > *count) chosen.resize(static_cast<std::size_t>(*count));
  return chosen;
}

}  // namespace

std::optional<ConfigId> find_baseline(Database& database) {
  if (database.integer("PRAGMA user_version") < 3) return std::nullopt;
  Query row = database.query("SELECT id FROM _config WHERE is_baseline");
  return row.next() ? std::optional(ConfigId{row.integer(0)}) : std::nullopt;
}

std::vector<ConfigId> best_by_score(Database& database, std::int64_t count, Scope scope) {
  // Only the usual scope can use the index.
  const bool is_usual = !scope.includes_outside && scope.crossing.empty();
  Query rows = database.query(
      fmt::format("SELECT id, in_space FROM _config WHERE score IS NOT NULL{} ORDER BY score, id",
                  is_usual ? " AND in_space" : ""));
  std::vector<ConfigId> best;
  while (std::ssize(best) < count && rows.next()) {
    if (scope.has({rows.integer(0)}, rows.integer(1) != 0)) best.push_back({rows.integer(0)});
  }
  return best;
}

std::optional<Ranked> describe_config(Database& database, ConfigId config,
                                      std::span<const Objective> objectives) {
  const PastConfig past = read_past(database, config, objectives, true);
  const CombinedResult combined = combine(past.trials);
  if (combined.trials.empty()) return std::nullopt;
  const std::optional<ConfigId> baseline = find_baseline(database);
  const std::vector<Spread> of_baseline =
      baseline ? combine(read_past(database, *baseline, objectives).trials).objectives
               : std::vector<Spread>();
  Ranked ranked{config, combined.trials, past.params,       mean_metrics(past.trials),
                {},     past.in_space,   config == baseline};
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    const auto [mean, deviation] = combined.objectives[i];
    Ranked::Score& score =
        ranked.objectives.emplace_back(Ranked::Score{objectives[i].metric, mean, deviation});
    if (!of_baseline.empty())
      score.gain = objectives[i].loss(of_baseline[i].mean) - objectives[i].loss(mean);
  }
  return ranked;
}

std::string objective_columns(Database& database, std::span<const Objective> objectives,
                              std::string_view first) {
  std::string text;
  for (const Objective& objective : objectives) {
    const Value id = database.value("SELECT id FROM _column WHERE kind = 'metric' AND name = ?",
                                    objective.metric);
    const std::string column = id.is_null() ? "NULL" : "t.c" + to_text(id);
    text += text.empty() ? fmt::format(fmt::runtime(first), column) : ", " + column;
  }
  return text.empty() ? "NULL" : text;
}

PastConfig read_past(Database& database, ConfigId config, std::span<const Objective> objectives,
                     bool with_metrics) {
  Query rows = database.query(
      fmt::format(
          "SELECT c.params, t.id, t.state, t.repeat, c.in_space, t.metrics, t.duration_s, {}, "
          "t.detail IS '{}', {} "
          "FROM {} WHERE c.id = ? AND t.state <> 'discarded' ORDER BY t.id",
          column_since(database, 3, "c.added IS NOT NULL", "0"), kPrunedItself,
          objective_columns(database, objectives, "coalesce(t.objective, {})"), kTrialsOfConfigs),
      config);
  PastConfig past{config, {}, {}};
  while (rows.next()) {
    if (past.trials.empty()) past.params = rows.json(0).or_empty<Table>();
    TrialResult& trial =
        past.trials.emplace_back(TrialResult{{rows.integer(1)}, parse_state(rows.text(2))});
    trial.repeat = rows.integer(3);
    past.in_space = rows.integer(4) != 0;
    past.is_added = rows.integer(7) != 0;
    if (with_metrics) trial.metrics = rows.json(5).or_empty<Table>();
    trial.duration = rows[6].number().value_or(0);
    trial.pruned_itself = trial.state == State::kPruned && rows.integer(8) != 0;
    for (int i = 0; i < std::ssize(objectives); ++i)
      trial.objectives.push_back(rows[9 + i].number().value_or(NAN));
    if (!std::ranges::all_of(trial.objectives, [](double value) { return std::isfinite(value); }))
      trial.objectives.clear();
    if (trial.state != State::kPruned || objectives.empty()) continue;
    trial.step = database
                     .value("SELECT max(step) FROM _point WHERE trial_id = ? AND name = ?",
                            trial.trial, objectives[0].metric)
                     .number()
                     .value_or(0);
  }
  return past;
}

void rank_config(Database& database, ConfigId config, const RunMetadata& metadata) {
  const PastConfig past =
      read_past(database, config, metadata.objectives, metadata.requirement.has_value());
  const CombinedResult combined = combine(past.trials);
  const std::int64_t completed =
      std::ranges::count(past.trials, State::kCompleted, &TrialResult::state);
  std::optional<double> mean;
  std::optional<double> score;
  const Spread spread = combined.trials.empty() ? Spread() : combined.objectives[0];
  if (!combined.trials.empty()) mean = spread.mean;
  const auto& requirement = metadata.requirement;
  if (std::ssize(combined.trials) >= metadata.repeats &&
      (!requirement ||
       requirement->holds(past.params, judged_metrics(past.trials, metadata.objectives))))
    score = metadata.objectives[0].loss(spread.mean);
  database.run(
      "UPDATE _config SET discarded = ?, completed = ?, objective = ?, objective_std = ?, score = "
      "? WHERE id = ?",
      past.trials.empty(), completed, mean, spread.deviation, score, config);
}

// This is Welford's update. Its last digits depend on the order, so the last repeat does not use
// it.
bool add_to_partial_mean(Database& database, TrialId trial, std::optional<double> objective,
                         std::int64_t repeats) {
  constexpr std::int64_t kMostReadAgain = 16;
  if (repeats <= kMostReadAgain) return false;
  Query row = database.query(
      "SELECT id, completed, objective, objective_std FROM _config WHERE id = "
      "(SELECT config_id FROM _trial WHERE id = ? AND repeat < ?) AND completed BETWEEN ? AND ?",
      trial, kFirstFreshRepeat, kMostReadAgain, repeats - 2);
  if (!row.next()) return false;
  const ConfigId config{row.integer(0)};
  const auto count = static_cast<double>(row.integer(1));
  std::optional<double> mean = row[2].number();
  std::optional<double> deviation = row[3].number();
  if (objective || mean) {
    const double gap = objective.value_or(NAN) - mean.value_or(NAN);
    mean = mean.value_or(NAN) + (gap / (count + 1));
    deviation = std::hypot(deviation.value_or(NAN) * std::sqrt((count - 1) / count),
                           gap / std::sqrt(count + 1));
    if (!std::isfinite(*deviation)) return false;
  }
  database.run(
      "UPDATE _config SET completed = completed + 1, objective = ?, objective_std = ? WHERE id = ?",
      mean, deviation, config);
  return true;
}

std::optional<std::vector<Ranked>> read_ranking(Database& database,
                                                std::span<const Objective> objectives,
                                                std::optional<std::int64_t> count, Scope scope) {
  std::vector<Ranked> ranking;
  if (objectives.empty()) return ranking;
  for (const ConfigId config : choose(database, objectives, count, scope)) {
    auto ranked = describe_config(database, config, objectives);
    if (!ranked) return std::nullopt;
    ranking.push_back(std::move(*ranked));
  }
  return ranking;
}

std::optional<Leader> read_leader(Database& database, Scope scope) {
  const std::vector<ConfigId> best = best_by_score(database, 1, scope);
  if (best.empty()) return std::nullopt;
  Query row = database.query(fmt::format("SELECT min(t.id), c.objective FROM {} WHERE c.id = ? AND "
                                         "t.state = 'completed'",
                                         kTrialsOfConfigs),
                             best[0]);
  row.next();
  return Leader{TrialId{row.integer(0)}, row[1].number().value_or(0), best[0]};
}

std::optional<Ranked> find_better_outside(Database& database,
                                          std::span<const Objective> objectives) {
  const Value config = database.value(
      "SELECT id FROM _config WHERE (discarded OR NOT in_space) AND NOT in_space AND +score < "
      "coalesce((SELECT min(score) FROM _config WHERE score IS NOT NULL AND in_space), 1e999) "
      "ORDER BY +score, id LIMIT 1");
  if (config.is_null() || objectives.empty()) return std::nullopt;
  return describe_config(database, {config.or_empty<std::int64_t>()}, objectives);
}

std::optional<TrialId> find_on_target(Database& database, std::span<const Objective> objectives,
                                      Scope scope) {
  if (std::ranges::none_of(objectives, [](const Objective& one) { return one.target.has_value(); }))
    return std::nullopt;
  // What reaches the targets is matched or beaten by something on the first front.
  for (const Ranked& ranked :
       read_ranking(database, objectives, std::nullopt, scope).value_or(std::vector<Ranked>())) {
    std::vector<double> means;
    for (const Ranked::Score& score : ranked.objectives) means.push_back(score.mean);
    if (reaches_targets(objectives, means)) return ranked.trials[0];
  }
  return std::nullopt;
}

std::vector<PendingRepeat> read_pending_repeats(Database& database, std::int64_t repeats) {
  std::vector<PendingRepeat> pending_repeats;
  if (repeats == 1) return pending_repeats;
  Query rows = database.query(
      fmt::format(
          "SELECT c.id, json_group_array(t.repeat) FROM {} WHERE c.completed < ?1 AND t.state <> "
          "'discarded' "
          "GROUP BY c.id HAVING count(*) < ?1 AND total(t.state = 'pruned') = 0 ORDER BY c.id",
          kTrialsOfConfigs),
      repeats);
  while (rows.next()) {
    std::set<std::int64_t> had;
    const Value numbers = rows.json(1);
    for (const Value& number : numbers.or_empty<List>())
      had.insert(number.or_empty<std::int64_t>());
    for (const std::int64_t repeat : missing_repeats(std::move(had), repeats))
      pending_repeats.push_back({{rows.integer(0)}, repeat});
  }
  return pending_repeats;
}

}  // namespace winnow::store
