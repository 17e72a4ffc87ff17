// What a driver needs of its sweep's record. Reads see only what has been committed.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/precedent.h"
#include "model/records.h"

namespace winnow {

/// The configuration that is best by the first objective.
struct Leader {
  TrialId trial;  // the first of its repeats
  double objective = 0;
};

/// A repeat that a configuration is yet to have.
struct PendingRepeat {
  ConfigId config;
  std::int64_t repeat = 1;
};

/// Of that many configurations, and `more`. It stops short of overflowing, with room to add to.
inline std::int64_t count_trials(std::int64_t configs, std::int64_t repeats, std::int64_t more) {
  constexpr std::int64_t kMost = 9'000'000'000'000'000'000;
  return (repeats > 1 && configs > kMost / repeats ? kMost : configs * repeats) + more;
}

/// Where earlier runs left the sweep.
struct ResumeState {
  Counts counts;
  TrialId last_trial;
  ConfigId last_config;
  std::int64_t budget_used = 0;  // configurations that are in the space and not discarded
  std::int64_t failures = 0;     // failed trials that are in the space
  std::string cursor;            // where the sampler may go on from; empty for the start
  std::optional<Leader> leader;
  Seconds time_spent = 0;
  std::optional<Seconds> usual_duration;  // of the latest completed trials
  bool used_up = false;                   // the same search has found the space to be
  std::optional<TrialId> on_target;       // of a configuration that reaches the targets
  std::vector<PendingRepeat> pending_repeats;
  /// `budget_used` by the canonical values of the parameters that are marked `grid`, if any are.
  std::map<std::string, std::int64_t> strata;
  std::int64_t completed_outside = 0;  // These trials are not in the space, and do not count.
  Precedent precedent{};
  std::vector<Unvalidated> unvalidated{};  // These are the best and the latest.
};

/// A configuration that has had a trial.
struct KnownConfig {
  ConfigId id;
  bool discarded = false;  // all its trials were, so it is free to run again
};

/// What a trial has behind it.
struct AttemptCounts {
  std::int64_t attempts = 0;
  std::int64_t failures = 0;  // the attempts that count against `retries`
  std::int64_t losses = 0;    // those whose remote node was lost without notice
  /// The attempts in a row that had a whole time limit or walltime, and got no further.
  std::int64_t stalls = 0;
  std::optional<double> furthest_step{};  // This is the highest that its reports have stated.
  bool was_cut_short = false;             // Its last attempt was stopped or lost.
  /// Its earlier attempts no longer count, and the next one gets an empty folder.
  bool starts_over = false;
};

struct QueuedTrial {
  TrialId id;
  AttemptCounts past;
  Table params;
  ConfigId config{};
  std::int64_t repeat = 1;
};

/// How far a trial has got.
struct TrialResult {
  TrialId trial;
  State state = State::kQueued;
  std::vector<double> objectives{};  // reduced; empty unless all are finite
  double step = 0;                   // the last, if it was pruned
  std::vector<MetricPoint> curve{};  // of the first objective, where that was asked for
  std::int64_t repeat = 1;
};

struct PastConfig {
  ConfigId id;
  Table params;
  std::vector<TrialResult> trials;  // without the discarded
  bool in_space = true;
};

/// What a trial's earlier attempts reported.
struct EarlierReports {
  std::vector<std::string> names;
  std::vector<MetricPoint> objectives;  // each in the order reported
};

/// Another program holds a lock on the record. Nothing was done; try again later.
struct StoreLocked : std::exception {};

/// Every method may throw StoreLocked or StoreError.
class TrialStore {
 public:
  virtual ~TrialStore() = default;

  virtual std::optional<KnownConfig> find(const Digest& key) = 0;
  /// The queued trial with the lowest id above `after`.
  virtual std::optional<QueuedTrial> next_queued(TrialId after) = 0;
  virtual EarlierReports earlier_reports(TrialId trial) = 0;
  virtual PastConfig recall(ConfigId config) = 0;
  /// Records all of the changes or none. A killed process cannot lose them once this returns.
  virtual void commit(std::span<const Change> changes) = 0;
  /// Throws DiskFull if the disk is, which may be why a trial failed.
  virtual void check_room() = 0;
  /// Frees the room that was set aside for recording the end of a run.
  virtual void use_reserve() = 0;
};

}  // namespace winnow
