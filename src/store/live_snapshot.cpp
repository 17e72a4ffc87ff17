#include "store/live_snapshot.h"

#include <algorithm>
#include <limits>

#include "store/confirmation.h"
#include "store/queries.h"
#include "store/ranking.h"

namespace winnow::store {
namespace {

constexpr std::int64_t kMostBest = 5;
constexpr std::int64_t kMostFailed = 3;
constexpr std::int64_t kMarks = 30;
constexpr std::int64_t kSample = 300;
constexpr std::int64_t kMostForFronts = 2000;

std::vector<double> read_best_so_far(Database& database, const Objective& objective,
                                     std::int64_t configs) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  const std::int64_t marks = std::min(configs, kMarks);
  std::vector<double> losses(static_cast<std::size_t>(marks), kNone);
  const auto take = [&](Query rows) {
    while (rows.next()) {
      double& loss = losses.at(static_cast<std::size_t>((rows.integer(0) - 1) * marks / configs));
      loss = std::min(loss, rows[1].number().value_or(kNone));
    }
  };
  take(database.query(
      "SELECT id, score FROM _config WHERE score IS NOT NULL AND in_space ORDER BY score LIMIT ?",
      kSample));
  take(database.query(
      "WITH RECURSIVE marks(id) AS (SELECT 1 UNION ALL SELECT id + ?1 FROM marks WHERE id + ?1 <= "
      "?2) SELECT c.id, score FROM marks CROSS JOIN _config c ON c.id = marks.id WHERE in_space",
      (configs / kSample) + 1, configs));
  std::vector<double> values;
  double best = kNone;
  for (const double loss : losses) {
    best = std::min(best, loss);
    if (best != kNone) values.push_back(objective.loss(best));
  }
  return values;
}

void read_latest(Database& database, const Value& metrics, const RunMetadata& metadata,
                 LiveSnapshot::Running& running) {
  const Table& all = metrics.or_empty<Table>();
  if (all.empty()) return;
  const bool has_objective =
      !metadata.objectives.empty() && find(all, metadata.objectives[0].metric) != nullptr;
  running.metric = has_objective ? metadata.objectives[0].metric : all[0].first;
  Query point = query_last_point(database, running.trial, running.metric);
  if (!point.next()) return;
  running.step = point[0];
  running.value = point[1];
}

}  // namespace

LiveSnapshot read_live_snapshot(Database& database) {
  LiveSnapshot snapshot;
  snapshot.metadata = read_metadata(database).value_or(RunMetadata());
  const std::int64_t configs = database.integer("SELECT max(id) FROM _config");
  const std::span objectives(snapshot.metadata.objectives);
  if (!objectives.empty() && configs > 0) {
    snapshot.best =
        read_best(database, configs > kMostForFronts ? objectives.first(1) : objectives, kMostBest)
            .value_or(std::vector<Ranked>());
    snapshot.best_so_far = read_best_so_far(database, objectives[0], configs);
  }
  // The second test of the state lets SQLite use its partial index.
  const bool has_gpu_use = database.integer("PRAGMA user_version") >= 3;
  Query running = database.query(
      std::string("SELECT t.id, a.node, a.cpus, a.gpus, a.started_at, c.params, t.metrics, ") +
          (has_gpu_use ? "max_gpu_memory_bytes, gpu_utilization" : "NULL, NULL") +
          " FROM _trial t "
          "CROSS JOIN _attempt a ON a.trial_id = t.id AND a.attempt = t.attempts "
          "CROSS JOIN _config c ON c.id = t.config_id "
          "WHERE t.state = 'running' AND t.state <> 'completed' ORDER BY t.id LIMIT ?",
      std::int64_t{LiveSnapshot::kMostRunning});
  while (running.next()) {
    snapshot.running.push_back({{running.integer(0)},
                                running.text(1),
                                running.json(2),
                                running.json(3),
                                running[4].number().value_or(0),
                                running.json(5).or_empty<Table>()});
    snapshot.running.back().gpu_memory = running[7];
    snapshot.running.back().gpu_utilization = running[8];
    read_latest(database, running.json(6), snapshot.metadata, snapshot.running.back());
  }
  Query failed = database.query(
      "SELECT id, coalesce(detail, reason) FROM _trial "
      "WHERE state = 'failed' AND state <> 'completed' ORDER BY id DESC LIMIT ?",
      kMostFailed);
  while (failed.next()) snapshot.failed.push_back({{failed.integer(0)}, failed.text(1)});
  return snapshot;
}

}  // namespace winnow::store
