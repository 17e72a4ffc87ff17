#include "store/queries.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "store/schema.h"

namespace winnow::store {

std::optional<RunMetadata> read_metadata(Database& database) {
  Query last = database.query("SELECT facts FROM _run ORDER BY id DESC LIMIT 1");
  return last.next() ? std::optional(RunMetadata::from(last.json(0))) : std::nullopt;
}

std::string read_last_search(Database& database) {
  return database.value("SELECT search FROM _run ORDER BY id DESC LIMIT 1").or_empty<std::string>();
}

Counts read_counts(Database& database) {
  Counts counts;
  counts[State::kCompleted] = database.integer("SELECT max(id) FROM _trial");
  Query rows = database.query(
      "SELECT state, count(*) FROM _trial WHERE state <> 'completed' GROUP BY state");
  while (rows.next()) counts.move(State::kCompleted, parse_state(rows.text(0)), rows.integer(1));
  return counts;
}

std::int64_t read_budget_used(Database& database) {
  return database.integer("SELECT max(id) FROM _config") -
         database.integer("SELECT count(*) FROM _config WHERE discarded OR NOT in_space") -
         database.integer("SELECT count(*) FROM _config WHERE in_space AND NOT discarded AND " +
                          column_since(database, 3, "added IS NOT NULL", "0"));
}

std::optional<KnownConfig> find_config(Database& database, const Digest& key) {
  Query found = database.query("SELECT id, discarded FROM _config WHERE key = ?", key);
  if (!found.next()) return std::nullopt;
  return KnownConfig{ConfigId{found.integer(0)}, found.integer(1) != 0};
}

std::vector<MetricPoint> read_objectives(Database& database, TrialId trial,
                                         std::span<const Objective> objectives) {
  std::vector<MetricPoint> points;
  const std::string sql = "SELECT ordinal, step, value, " + column_since(database, 3, "kind", "1") +
                          ", attempt FROM _point WHERE trial_id = ? AND name = ? "
                          "ORDER BY attempt, ordinal";
  for (const Objective& objective : objectives) {
    for (Query rows = database.query(sql, trial, objective.metric); rows.next();) {
      points.push_back({objective.metric, rows.integer(0), rows[1].number().value_or(0),
                        rows[2].number().value_or(NAN), static_cast<LineKind>(rows.integer(3)),
                        rows.integer(4)});
    }
  }
  return points;
}

Query query_last_point(Database& database, TrialId trial, const std::string& name) {
  return database.query(
      "SELECT step, value FROM _point WHERE trial_id = ? AND name = ? "
      "ORDER BY attempt DESC, ordinal DESC LIMIT 1",
      trial, name);
}

void read_project_use(Database& database, ResumeState& state) {
  if (database.integer("PRAGMA user_version") < 3) return;
  for (Query row = database.query("SELECT path, digest, origin FROM _read"); row.next();)
    state.reads.push_back(
        {row.text(0), row.text(1), static_cast<FileRead::Origin>(row.integer(2))});
  for (Query row = database.query("SELECT path, since_ns FROM _overwrite"); row.next();)
    state.overwrites.push_back({row.text(0), row.integer(1)});
}

State parse_state(const std::string& word) {
  const auto state = from_name<State>(word);
  if (!state) throw StoreError("the database is damaged: a trial's state is " + quote(word));
  return *state;
}

}  // namespace winnow::store
