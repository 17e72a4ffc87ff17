#include "store/report_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "store/queries.h"
#include "store/ranking.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

void read_spans(Database& database, ReportData& report_data) {
  report_data.runs = static_cast<std::size_t>(database.integer("SELECT max(id) FROM _run"));
  std::unordered_map<std::string, std::size_t> nodes;
  Query rows = database.query(
      "SELECT trial_id, run_id, node, outcome, started_at, finished_at FROM _attempt "
      "WHERE outcome <> 'waiting'");
  while (rows.next()) {
    if (rows.integer(0) < 1 || rows.integer(0) > std::ssize(report_data.states) ||
        rows.integer(1) < 1 || std::cmp_greater(rows.integer(1), report_data.runs)) {
      throw StoreError("the database is damaged: an attempt has no trial, or no run");
    }
    const auto [node, is_new] = nodes.try_emplace(rows.text(2), nodes.size());
    if (is_new) report_data.nodes.push_back(node->first);
    report_data.spans.push_back({{rows.integer(0)},
                                 static_cast<std::size_t>(rows.integer(1) - 1),
                                 node->second,
                                 from_name<Outcome>(rows.text(3)),
                                 rows[4].number().value_or(0),
                                 rows[5].number()});
  }
}

// Only a trial with one attempt shows how long a training is without any step run twice.
std::optional<Savings> read_savings(Database& database) {
  Query row = database.query(fmt::format(
      "SELECT sum(state = 'pruned'), coalesce(avg(iif(state = 'completed' AND attempts = 1, {0}, "
      "NULL)), min(iif(state = 'completed', {0}, NULL))), count(*), total({0}) FROM _trial "
      "WHERE state IN ('completed', 'pruned') AND repeat < {1} AND {0} > 0",
      column_since(database, 3, "steps_run", "NULL"), kFirstFreshRepeat));
  row.next();
  const auto number = [&](int column) { return row[column].number().value_or(0); };
  if (number(0) == 0 || number(1) == 0) return std::nullopt;
  return Savings{row.integer(2), number(3), number(1) * number(2)};
}

}  // namespace

ReportData read_report_data(Database& database, bool with_spans) {
  ReportData report_data;
  report_data.metadata = read_metadata(database).value_or(RunMetadata());
  if (Query last = database.query("SELECT definition FROM _run ORDER BY id DESC"); last.next())
    report_data.definition = last.json(0);
  // Format 1 says it only here.
  if (read_last_search(database).find(" grid ") != std::string::npos)
    report_data.metadata.is_grid = true;
  report_data.objectives.resize(report_data.metadata.objectives.size());
  // The trials of a race, and those that miss the requirement, are no results of the search.
  Query trials = database.query(fmt::format(
      "SELECT state, config_id NOT IN (SELECT id FROM _config WHERE (discarded OR NOT in_space) "
      "AND NOT in_space), repeat >= {0} OR ({1} AND state = 'completed' AND "
      "(SELECT score IS NULL FROM _config WHERE id = config_id)), config_id, "
      "repeat >= {0}, {2} FROM _trial t "
      "ORDER BY id",
      kFirstFreshRepeat, report_data.metadata.requirement ? 1 : 0,
      objective_columns(database, report_data.metadata.objectives, "coalesce(t.objective, {})")));
  while (trials.next()) {
    report_data.states.push_back(parse_state(trials.text(0)));
    report_data.in_space.push_back(trials.integer(1) != 0);
    report_data.configs.push_back({trials.integer(3)});
    report_data.confirms.push_back(trials.integer(4) != 0);
    for (int column = 5; std::vector<double> & values : report_data.objectives) {
      const double value = trials[column++].number().value_or(NAN);
      values.push_back(std::isfinite(value) && trials.integer(2) == 0 ? value : NAN);
    }
  }
  if (with_spans) read_spans(database, report_data);
  return report_data;
}

Effort read_effort(Database& database) {
  Effort effort{database.value("SELECT total(duration_s) FROM _trial WHERE state <> 'discarded'")
                    .number()
                    .value_or(0),
                read_savings(database)};
  Query run = database.query("SELECT " + column_since(database, 3, "code_version", "NULL") +
                             ", definition FROM _run ORDER BY id DESC");
  if (run.next()) {
    effort.code_version = run[0];
    effort.definition = run.json(1);
  }
  return effort;
}

TrialDetails read_trial_details(Database& database, TrialId trial) {
  Query row = database.query(
      "SELECT c.params, metrics, duration_s, attempts, reason, detail, "
      "(SELECT rank FROM _worker WHERE trial_id = t.id AND attempt = t.attempts AND "
      "outcome = 'failed' ORDER BY finished_at) "
      "FROM _trial t JOIN _config c ON c.id = t.config_id WHERE t.id = ?",
      trial);
  if (!row.next()) throw StoreError("the database is damaged: a trial has no configuration");
  Query gpu = database.query(
      "SELECT " +
          column_since(database, 3, "max(max_gpu_memory_bytes), avg(gpu_utilization)",
                       "max(NULL), NULL") +
          " FROM _attempt WHERE trial_id = ?",
      trial);
  gpu.next();
  return {trial,
          row.json(0).or_empty<Table>(),
          row.json(1).or_empty<Table>(),
          row[2],
          row.integer(3),
          row.text(4),
          row.text(5),
          row.integer(6),
          gpu[0].number(),
          gpu[1].number()};
}

std::optional<CurvePoint> read_point_up_to(Database& database, TrialId trial,
                                           const std::string& metric, double step) {
  Query row = database.query(
      "SELECT step, value FROM _point WHERE trial_id = ? AND name = ? AND step <= ? AND "
      "abs(value) < 1e999 ORDER BY attempt DESC, ordinal DESC LIMIT 1",
      trial, metric, step);
  if (!row.next()) return std::nullopt;
  return CurvePoint{row[0].number().value_or(0), row[1].number().value_or(NAN)};
}

std::vector<CurvePoint> read_curve(Database& database, TrialId trial, const std::string& metric,
                                   std::int64_t most, bool& thinned) {
  std::vector<CurvePoint> points;
  // It goes backwards from the end, with one look-up for each point that is kept.
  std::int64_t attempt = INT64_MAX;
  std::int64_t ordinal = 0;
  std::int64_t stride = 1;
  while (true) {
    Query row = database.query(
        "SELECT attempt, ordinal, step, value FROM _point WHERE trial_id = ? AND name = ? AND "
        "(attempt, ordinal) <= (?, ?) ORDER BY attempt DESC, ordinal DESC LIMIT 1",
        trial, metric, attempt, ordinal);
    if (!row.next()) break;
    if (std::exchange(attempt, row.integer(0)) != row.integer(0))
      stride = ((row.integer(1) - 1) / most) + 1;
    thinned = thinned || stride > 1;
    ordinal = row.integer(1) > 1 ? std::max<std::int64_t>(row.integer(1) - stride, 1) : 0;
    points.push_back({row[2].number().value_or(0), row[3].number().value_or(NAN)});
  }
  std::ranges::reverse(points);
  return points;
}

}  // namespace winnow::store
