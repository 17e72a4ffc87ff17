#include "store/confirmation.h"

#include <algorithm>
#include <cmath>

#include "store/queries.h"

namespace winnow::store {
namespace {

Entrant read_entrant(Database& database, ConfigId config, const Objective& objective,
                     std::int64_t repeats) {
  Entrant entrant{config};
  entrant.losses.resize(static_cast<std::size_t>(repeats));
  entrant.trials.resize(entrant.losses.size());
  entrant.results.resize(entrant.losses.size());
  if (Query row = database.query("SELECT params FROM _config WHERE id = ?", config); row.next())
    entrant.params = row.json(0).or_empty<Table>();
  Query rows = database.query(
      "SELECT t.id, t.repeat - ?2, t.state, t.objective, t.shelved, t.metrics FROM _config c, "
      "json_each(c.trials) j CROSS JOIN _trial t ON t.id = j.value "
      "WHERE c.id = ?1 AND t.repeat >= ?2 AND t.repeat < ?2 + ?3 AND t.state <> 'discarded'",
      config, kFirstFreshRepeat, repeats);
  while (rows.next()) {
    const auto seed = static_cast<std::size_t>(rows.integer(1));
    const State state = parse_state(rows.text(2));
    entrant.trials[seed] = {rows.integer(0)};
    if (state == State::kQueued || state == State::kRunning || rows.integer(4) != 0) continue;
    const std::optional<double> value =
        state == State::kCompleted ? rows[3].number() : std::nullopt;
    entrant.losses[seed] = value ? objective.loss(*value) : INFINITY;
    if (!value) continue;
    entrant.results[seed] = {.trial = entrant.trials[seed],
                             .state = state,
                             .objectives = {*value},
                             .metrics = rows.json(5).or_empty<Table>()};
  }
  return entrant;
}

Interval as_values(const Interval& losses, const Objective& objective) {
  const auto [low, high] = std::minmax({objective.loss(losses.low), objective.loss(losses.high)});
  return {objective.loss(losses.mean), low, high};
}

// Puts the entrants first, in the order of their standings.
void apply(const Race& race, const Objective& objective, std::vector<Ranked>& ranking) {
  const std::vector<Standing> standings = race.standings();
  std::vector<Ranked> ordered;
  std::optional<Interval> gain;
  std::vector<TrialId> level;
  for (const Standing& standing : standings) {
    const Entrant& entrant = race.entrants[standing.entrant];
    const auto ranked = std::ranges::find(ranking, entrant.config, &Ranked::config);
    if (ranked == ranking.end()) continue;
    Ranked::Confirmation& confirmation = ranked->confirmation.emplace(Ranked::Confirmation());
    confirmation.verdict = standing.verdict;
    confirmation.trials.assign(entrant.trials.begin(), entrant.trials.begin() + standing.seeds);
    if (standing.loss) confirmation.value = as_values(*standing.loss, objective);
    confirmation.ignores_seeds = race.ignores_seeds();
    if (ranked->is_baseline) gain = standing.behind;
    if (standing.verdict == Standing::Verdict::kLevel) level.push_back(ranked->trials[0]);
    ordered.push_back(std::move(*ranked));
    ranking.erase(ranked);
  }
  if (ordered.empty()) return;
  if (std::optional<Ranked::Confirmation>& leader = ordered[0].confirmation) {
    leader->gain = gain;
    leader->level_with = std::move(level);
  }
  ranking.insert(ranking.begin(), ordered.begin(), ordered.end());
}

}  // namespace

std::optional<RaceSettings> read_last_race_settings(Database& database) {
  Query row = database.query(
      "SELECT facts FROM _run WHERE json_type(facts, '$.race') = 'object' ORDER BY id DESC LIMIT "
      "1");
  return row.next() ? RunMetadata::from(row.json(0)).race : std::nullopt;
}

Race read_race(Database& database, const RunMetadata& metadata, RaceSettings settings,
               Scope scope) {
  const std::optional<ConfigId> baseline = find_baseline(database);
  std::vector<ConfigId> configs = best_by_score(database, settings.top + 1, scope);
  std::erase(configs, baseline);
  configs.resize(std::min(configs.size(), static_cast<std::size_t>(settings.top)));
  if (baseline && !database.value("SELECT score FROM _config WHERE id = ?", *baseline).is_null())
    configs.push_back(*baseline);
  Race race{{}, settings.repeats};
  for (const ConfigId config : configs)
    race.entrants.push_back(
        read_entrant(database, config, metadata.objectives[0], settings.repeats));
  if (const auto& requirement = metadata.requirement) {
    race.meets_requirement = [test = *requirement, objectives = metadata.objectives](
                                 const Table& params, std::span<const TrialResult> results) {
      return test.holds(params, judged_metrics(results, objectives));
    };
  }
  return race;
}

std::optional<std::vector<Ranked>> read_best(Database& database,
                                             std::span<const Objective> objectives,
                                             std::optional<std::int64_t> count, Scope scope) {
  auto ranking = read_ranking(database, objectives, count, scope);
  const auto settings = objectives.size() == 1 && !scope.includes_outside
                            ? read_last_race_settings(database)
                            : std::nullopt;
  if (!ranking || !settings) return ranking;
  const RunMetadata metadata = read_metadata(database).value_or(RunMetadata());
  if (metadata.objectives.size() != 1) return ranking;
  const Race race = read_race(database, metadata, *settings, scope);
  if (!race.awaited().empty()) return ranking;
  for (const Entrant& entrant : race.entrants) {
    if (std::ranges::count(*ranking, entrant.config, &Ranked::config) > 0) continue;
    auto ranked = describe_config(database, entrant.config, objectives);
    if (!ranked) return std::nullopt;
    ranking->push_back(std::move(*ranked));
  }
  apply(race, objectives[0], *ranking);
  ranking->resize(std::min(ranking->size(), static_cast<std::size_t>(count.value_or(1))));
  return ranking;
}

}  // namespace winnow::store
