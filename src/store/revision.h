// A stored trial as it is shown to whoever reads its metrics again, and what comes of that.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/objective.h"
#include "model/precedent.h"
#include "model/records.h"

namespace winnow::store {

class Database;

struct StoredAttempt {
  AttemptId id;
  bool ran_to_end = false;  // It exited 0 by itself.
  bool was_stopped_early = false;
  bool was_heard = false;  // A driver saw it end, so its log's last line is whole.
  bool has_points = false;
  Seconds finished_at = 0;
};

struct StoredTrial {
  TrialId id;
  ConfigId config;
  State state = State::kQueued;
  std::optional<Reason> reason{};
  std::string detail{};
  bool is_restarting = false;  // It is yet to start over, and has no points.
  Table params{};
  std::int64_t repeat = 1;
  std::vector<StoredAttempt> attempts{};  // These are the ones since it last started over.
  std::vector<std::string> names{};       // It has points of these metrics.
  // These two are of the objectives that were asked for.
  std::vector<MetricPoint> points{};
  std::vector<std::optional<double>> reduced{};
};

struct Revision {
  /// It is kQueued if the trial must run again. A failed one then has no finite objective.
  State state = State::kQueued;
  bool starts_over = false;
  std::optional<double> objective{};  // This is the first, for a completed trial.
  ResultKinds kinds{};                // These too are for a completed trial.
  std::vector<Change> changes{};
};

using Rereader = std::function<Revision(const StoredTrial&)>;

/// Visits each that has had an attempt and is not discarded. `visit` may write to the database.
void for_each_stored_trial(Database& database, std::span<const Objective> objectives,
                           const std::function<void(const StoredTrial&)>& visit);

}  // namespace winnow::store
