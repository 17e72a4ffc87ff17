#include "store/revision.h"

#include <fmt/core.h>

#include <algorithm>

#include "store/queries.h"
#include "store/ranking.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

std::vector<StoredAttempt> read_attempts(Database& database, const std::string& sql,
                                         TrialId trial) {
  std::vector<StoredAttempt> attempts;
  for (Query rows = database.query(sql, trial); rows.next();) {
    if (rows.integer(6) != 0) attempts.clear();
    attempts.push_back({{trial, rows.integer(0)},
                        rows.integer(1) != 0 && rows.integer(2) == 0,
                        rows.integer(2) != 0,
                        rows.integer(3) != 0,
                        rows.integer(4) != 0,
                        rows[5].number().value_or(0)});
  }
  return attempts;
}

}  // namespace

void for_each_stored_trial(Database& database, std::span<const Objective> objectives,
                           const std::function<void(const StoredTrial&)>& visit) {
  const std::string starts_over = column_since(database, 3, "starts_over", "0");
  const std::string trial_sql = fmt::format(
      "SELECT config_id, state, reason, detail, {}, params, repeat, metrics, {} FROM _trial t "
      "JOIN _config c ON c.id = config_id WHERE t.id = ? AND attempts > 0 AND state <> 'discarded'",
      starts_over, objective_columns(database, objectives, "coalesce(t.objective, {})"));
  const std::string attempts_sql = fmt::format(
      "SELECT attempt, outcome IN ('completed', 'failed') AND exit_code = 0, "
      "outcome = 'pruned' OR (outcome = 'completed' AND detail IS NOT NULL), cpu_s IS NOT NULL, "
      "attempt IN (SELECT attempt FROM _point WHERE trial_id = ?1), "
      "coalesce(finished_at, started_at), {} FROM _attempt "
      "WHERE trial_id = ?1 AND outcome <> 'waiting' ORDER BY attempt",
      starts_over);
  const std::int64_t last = database.integer("SELECT max(id) FROM _trial");
  for (TrialId id{1}; id.value <= last; ++id.value) {
    StoredTrial trial{id, {}};
    {
      Query row = database.query(trial_sql, id);
      if (!row.next()) continue;
      trial = {id,
               {row.integer(0)},
               parse_state(row.text(1)),
               from_name<Reason>(row.text(2)),
               row.text(3),
               row.integer(4) != 0,
               row.json(5).or_empty<Table>(),
               row.integer(6)};
      const Value latest = row.json(7);
      for (const auto& entry : latest.or_empty<Table>()) trial.names.push_back(entry.first);
      for (int i = 0; i < std::ssize(objectives); ++i) trial.reduced.push_back(row[8 + i].number());
    }
    trial.attempts = read_attempts(database, attempts_sql, id);
    trial.is_restarting =
        trial.is_restarting && std::ranges::none_of(trial.attempts, &StoredAttempt::has_points);
    trial.points = read_objectives(database, id, objectives);
    visit(trial);
  }
}

}  // namespace winnow::store
