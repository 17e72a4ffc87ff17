#include "store/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "store/queries.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

constexpr std::size_t kMostPoints = 1'000'000;

// Reads where trials' objectives ended.
class LastPoints {
 public:
  struct Ending {
    ResultKinds kinds;           // They stop at the first objective that has no point.
    std::optional<double> step;  // This is the first objective's.
  };

  LastPoints(Database& database, std::span<const Objective> objectives)
      : database_(database),
        objectives_(objectives),
        sql_("SELECT step, " + column_since(database, 3, "kind", "1") +
             " FROM _point WHERE trial_id = ? AND name = ? ORDER BY attempt DESC, ordinal DESC "
             "LIMIT 1") {}

  [[nodiscard]] Ending of(TrialId trial) const {
    Ending ending;
    for (const Objective& objective : objectives_) {
      Query point = database_.query(sql_, trial, objective.metric);
      if (!point.next()) break;
      if (!ending.step) ending.step = point[0].number().value_or(0);
      ending.kinds.push_back(static_cast<LineKind>(point.integer(1)));
    }
    return ending;
  }

 private:
  Database& database_;
  std::span<const Objective> objectives_;
  std::string sql_;
};

// Returns the best and the latest configurations in scope, and some of those that are entering it.
std::set<ConfigId, std::greater<>> read_notable_configs(Database& database, Scope scope) {
  constexpr std::size_t kEach = 1000;
  std::set<ConfigId, std::greater<>> configs;
  Query rows = database.query(
      "SELECT * FROM (SELECT id, in_space FROM _config ORDER BY id DESC LIMIT ?1) UNION "
      "SELECT * FROM (SELECT id, in_space FROM _config WHERE score IS NOT NULL AND in_space "
      "ORDER BY score LIMIT ?1)",
      std::int64_t{kEach});
  while (rows.next()) {
    if (scope.has({rows.integer(0)}, rows.integer(1) != 0)) configs.insert({rows.integer(0)});
  }
  for (const ConfigId config : scope.crossing.first(std::min(scope.crossing.size(), kEach))) {
    if (database.value("SELECT in_space FROM _config WHERE id = ?", config).number() == 0)
      configs.insert(config);
  }
  return configs;
}

}  // namespace

std::vector<PastConfig> read_history(Database& database, std::span<const Objective> objectives,
                                     std::int64_t most, std::size_t with_curves, Scope scope,
                                     bool with_metrics) {
  std::vector<PastConfig> all;
  std::size_t points = 0;
  std::size_t curves = 0;
  const std::string furthest_step =
      "SELECT " + column_since(database, 3, "furthest_step", "NULL") + " FROM _trial WHERE id = ?";
  Query rows = database.query(
      "SELECT * FROM (SELECT id FROM _config WHERE NOT discarded ORDER BY id DESC LIMIT ?1) "
      "UNION SELECT * FROM (SELECT id FROM _config WHERE score IS NOT NULL AND in_space "
      "ORDER BY score LIMIT ?1 / 10) ORDER BY 1 DESC",
      most);
  while (rows.next()) {
    PastConfig& past =
        all.emplace_back(read_past(database, {rows.integer(0)}, objectives, with_metrics));
    past.in_space = scope.has(past.id, past.in_space);
    if (!past.in_space || ++curves > with_curves || points > kMostPoints) continue;
    for (TrialResult& trial : past.trials) {
      trial.curve = read_objectives(database, trial.trial, objectives);
      trial.states_steps = !database.value(furthest_step, trial.trial).is_null();
      points += trial.curve.size();
    }
  }
  std::ranges::reverse(all);
  return all;
}

std::vector<std::vector<MetricPoint>> read_departed_curves(Database& database,
                                                           std::span<const Objective> objectives,
                                                           std::int64_t most, Scope scope,
                                                           bool with_discarded) {
  std::vector<std::vector<MetricPoint>> curves;
  std::size_t points = 0;
  Query rows = database.query(
      "SELECT t.id, c.id, c.in_space, t.state = 'discarded' FROM _trial t "
      "JOIN _config c ON c.id = t.config_id ORDER BY t.id DESC");
  while (std::ssize(curves) < most && points <= kMostPoints && rows.next()) {
    const bool is_leaving = rows.integer(2) != 0 && !scope.has({rows.integer(1)}, true);
    if (!(rows.integer(3) != 0 ? with_discarded : is_leaving)) continue;
    points += curves.emplace_back(read_objectives(database, {rows.integer(0)}, objectives)).size();
  }
  return curves;
}

void read_precedent(Database& database, std::span<const Objective> objectives, Scope scope,
                    ResumeState& resume_state) {
  constexpr int kEnoughSteps = 50;
  if (objectives.empty()) return;
  const LastPoints last_points(database, objectives);
  // A completed trial has a detail only if it was stopped for having converged.
  const std::string completed_trials = fmt::format(
      "SELECT t.id, t.attempts = 1 AND t.detail IS NULL, c.params FROM {} "
      "WHERE c.id = ? AND t.state = 'completed'",
      kTrialsOfConfigs);
  const auto configs = read_notable_configs(database, scope);
  int steps = 0;
  for (const ConfigId config : configs) {
    Query trials = database.query(completed_trials, config);
    while (trials.next()) {
      const TrialId trial{trials.integer(0)};
      const auto [kinds, step] = last_points.of(trial);
      if (step && trials.integer(1) != 0 && ++steps <= kEnoughSteps)
        resume_state.precedent.add_last_step(*step);
      resume_state.precedent.add_kinds(kinds);
      // The script may have been given its validation since.
      if (lacks_validation(kinds))
        resume_state.unvalidated.push_back(
            {trial, config, trials.json(2).or_empty<Table>(), kinds, true});
    }
  }
}

std::vector<Unvalidated> read_outranked(Database& database, std::span<const Objective> objectives) {
  std::vector<Unvalidated> all;
  const LastPoints last_points(database, objectives);
  Query rows = database.query(
      "SELECT id, config_id FROM _trial WHERE state <> 'completed' AND state = 'failed' "
      "AND detail = ?",
      std::string(kLackedValidation));
  while (rows.next()) {
    const TrialId trial{rows.integer(0)};
    all.push_back({trial, {rows.integer(1)}, {}, last_points.of(trial).kinds});
  }
  return all;
}

}  // namespace winnow::store
