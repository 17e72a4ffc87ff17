#include "store/history.h"

#include <algorithm>

#include "store/queries.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

constexpr std::size_t kMostPoints = 1'000'000;

}  // namespace

std::vector<PastConfig> read_history(Database& database, std::span<const Objective> objectives,
                                     std::int64_t most, std::size_t with_curves, Scope scope) {
  std::vector<PastConfig> all;
  std::size_t points = 0;
  std::size_t curves = 0;
  Query rows = database.query(
      "SELECT * FROM (SELECT id FROM _config WHERE NOT discarded ORDER BY id DESC LIMIT ?1) "
      "UNION SELECT * FROM (SELECT id FROM _config WHERE score IS NOT NULL AND in_space "
      "ORDER BY score LIMIT ?1 / 10) ORDER BY 1 DESC",
      most);
  while (rows.next()) {
    PastConfig& past = all.emplace_back(read_past(database, {rows.integer(0)}, objectives));
    past.in_space = scope.has(past.id, past.in_space);
    if (!past.in_space || ++curves > with_curves || points > kMostPoints) continue;
    for (TrialResult& trial : past.trials) {
      trial.curve = read_objectives(database, trial.trial, objectives);
      points += trial.curve.size();
    }
  }
  std::ranges::reverse(all);
  return all;
}

std::vector<std::vector<Point>> read_departed_curves(Database& database,
                                                     std::span<const Objective> objectives,
                                                     std::int64_t most, Scope scope,
                                                     bool with_discarded) {
  std::vector<std::vector<Point>> curves;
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

Precedent read_precedent(Database& database, std::span<const Objective> objectives, Scope scope) {
  constexpr int kEnough = 50;
  Precedent precedent;
  const std::string last_point = "SELECT step, " + column_since(database, 3, "kind", "1") +
                                 " FROM _point WHERE trial_id = ? AND name = ? "
                                 "ORDER BY attempt DESC, ordinal DESC LIMIT 1";
  // A completed trial has a detail only if it was stopped for having converged.
  Query rows = database.query(
      "SELECT t.id, c.id, c.in_space FROM _trial t CROSS JOIN _config c ON c.id = t.config_id "
      "WHERE t.id > (SELECT max(id) FROM _trial) - 2000 AND t.state = 'completed' "
      "AND t.attempts = 1 AND t.detail IS NULL ORDER BY t.id DESC");
  for (int count = 0; count < kEnough && !objectives.empty() && rows.next();) {
    if (!scope.has({rows.integer(1)}, rows.integer(2) != 0)) continue;
    ++count;
    for (std::size_t i = 0; i < objectives.size(); ++i) {
      Query point = database.query(last_point, rows.integer(0), objectives[i].metric);
      if (!point.next()) continue;
      if (i == 0) precedent.add_last_step(point[0].number().value_or(0));
      precedent.add_kind(i, static_cast<LineKind>(point.integer(1)));
    }
  }
  return precedent;
}

}  // namespace winnow::store
