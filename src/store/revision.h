// When a stored trial's metrics are read again, these types carry the trial and the changes to it.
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
  bool ran_to_end = false;  // The attempt exited with 0 by itself.
  bool was_stopped_early = false;
  bool end_was_recorded = false;  // A driver saw it end, so its log's last line is whole.
  bool has_points = false;
  Seconds finished_at = 0;
};

struct StoredTrial {
  TrialId id;
  ConfigId config;
  State state = State::kQueued;
  std::optional<Reason> reason{};
  std::string detail{};
  bool is_restarting = false;  // The trial is yet to start over, and has no points.
  Table params{};
  std::int64_t repeat = 1;
  std::vector<StoredAttempt> attempts{};  // These are the ones since it last started over.
  std::vector<std::string> names{};       // The trial has points of these metrics.
  // These two cover only the objectives that were asked for.
  std::vector<MetricPoint> points{};
  std::vector<std::optional<double>> reduced{};
};

struct Revision {
  /// The state is kQueued if the trial must run again, and kFailed if it has no finite objective.
  State state = State::kQueued;
  bool starts_over = false;
  std::optional<double> objective{};  // A completed trial has its first objective here.
  ResultKinds kinds{};                // Only a completed trial has these.
  std::vector<Change> changes{};
};

using Rereader = std::function<Revision(const StoredTrial&)>;

/// Visits each trial that has an attempt and is not discarded. `visit` may write to the database.
void for_each_stored_trial(Database& database, std::span<const Objective> objectives,
                           const std::function<void(const StoredTrial&)>& visit);

}  // namespace winnow::store
