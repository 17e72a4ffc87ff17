// What a driver needs of its sweep's database. Reads see only what has been committed.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/resume_state.h"

namespace winnow {

/// A known configuration has had a trial.
struct KnownConfig {
  ConfigId id;
  bool discarded = false;  // All its trials were discarded, so it is free to run again.
};

/// This sums up a trial's earlier attempts.
struct AttemptCounts {
  std::int64_t attempts = 0;
  std::int64_t failures = 0;  // These count against `retries`.
  std::int64_t losses = 0;    // These lost their remote node without notice.
  /// This many in a row had a whole time limit or walltime, and got no further.
  std::int64_t stalls = 0;
  std::optional<double> furthest_step{};  // This is the highest that their reports have stated.
  bool was_cut_short = false;             // The last one was stopped or lost.
  bool starts_over = false;  // They no longer count, and the next one gets an empty folder.
  Alone alone = Alone::kNo;
  bool was_paused = false;  // The last one was stopped early, and this one is to go on from there.
};

struct QueuedTrial {
  TrialId id;
  AttemptCounts past;
  Table params;
  ConfigId config{};
  std::int64_t repeat = 1;
};

/// No driver heard this attempt end, so its log may hold reports that were never stored.
struct UnfinishedAttempt {
  AttemptId id;
  std::vector<MetricPoint> last_points;  // Each metric that it has stored has one here.
};

/// This is what a trial's earlier attempts reported.
struct EarlierReports {
  std::vector<std::string> names;
  std::vector<MetricPoint> objectives;            // Each one's points are in the order reported.
  std::optional<UnfinishedAttempt> unfinished{};  // Only the last attempt is considered.
  Table latest{};                                 // Each of the names has its last value here.
};

/// A queued trial's last attempt was lost without a word of its end.
struct LostAttempt {
  QueuedTrial trial;       // Its past is as it was before that attempt.
  EarlierReports earlier;  // So are the points of its objectives.
  Seconds started_at = 0;
  Seconds sent_at = 0;
  std::int64_t reports = 0;  // This many of its reports of the first objective are stored.
};

/// Another program holds a lock on the database. Nothing was done; try again later.
struct StoreLocked : std::exception {};

/// This is all that a search may ask of the store. Its methods may throw StoreLocked or StoreError.
class ConfigLookup {
 public:
  virtual ~ConfigLookup() = default;

  virtual std::optional<KnownConfig> find(const Digest& key) = 0;
  virtual PastConfig recall(ConfigId config) = 0;
};

/// Every method may throw StoreLocked or StoreError.
class TrialStore : public ConfigLookup {
 public:
  /// Returns the queued trial with the lowest id above `after`.
  virtual std::optional<QueuedTrial> next_queued(TrialId after) = 0;
  virtual EarlierReports earlier_reports(TrialId trial) = 0;
  virtual std::optional<LostAttempt> find_lost(AttemptId attempt) = 0;
  /// Records all of the changes or none. A killed process cannot lose them once this returns.
  virtual void commit(std::span<const Change> changes) = 0;
  /// Throws DiskFull if the disk is full, which may be why a trial failed.
  virtual void check_room() = 0;
  /// Frees the room that was set aside for recording the end of a run.
  virtual void use_reserve() = 0;
};

}  // namespace winnow
