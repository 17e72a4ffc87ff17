// What the driver tells the store, and what it reads back. Both sides depend on this file and
// neither on the other.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/digest.h"
#include "base/ids.h"
#include "base/names.h"
#include "base/units.h"
#include "base/value.h"

namespace winnow {

enum class State : std::uint8_t {
  kRunning,
  kQueued,
  kCompleted,
  kPruned,
  kFailed,
  kCancelled,
  kDiscarded
};
template <>
inline constexpr auto kNames<State> = std::to_array<std::string_view>(
    {"running", "queued", "completed", "pruned", "failed", "cancelled", "discarded"});

/// Why a trial failed.
enum class Reason : std::uint8_t {
  kExit,
  kSignal,
  kTimeout,
  kMemory,
  kSpawn,
  kNoMetric,
  kNotFinite,
  kUnschedulable
};
template <>
inline constexpr auto kNames<Reason> = std::to_array<std::string_view>(
    {"exit", "signal", "timeout", "memory", "spawn", "no_metric", "not_finite", "unschedulable"});

/// How an attempt ended.
enum class Outcome : std::uint8_t { kCompleted, kFailed, kInterrupted, kLost };
template <>
inline constexpr auto kNames<Outcome> =
    std::to_array<std::string_view>({"completed", "failed", "interrupted", "lost"});

/// Where an attempt's outcome leaves its trial.
constexpr State state_after(Outcome outcome) {
  if (outcome == Outcome::kCompleted) return State::kCompleted;
  return outcome == Outcome::kFailed ? State::kFailed : State::kQueued;
}

/// Trials by state.
class Counts {
 public:
  std::int64_t& operator[](State state) { return counts_.at(static_cast<std::size_t>(state)); }
  std::int64_t operator[](State state) const { return counts_.at(static_cast<std::size_t>(state)); }
  void move(State from, State to, std::int64_t trials = 1) {
    (*this)[from] -= trials;
    (*this)[to] += trials;
  }

 private:
  std::array<std::int64_t, kNames<State>.size()> counts_{};
};

/// Paths inside the sweep directory.
inline std::string trial_folder(TrialId trial) {
  return "trials/" + std::to_string(trial.value);
}
inline std::string attempt_log(AttemptId attempt) {
  return "logs/" + std::to_string(attempt.trial.value) + "-" + std::to_string(attempt.number) +
         ".log";
}

/// One reported value of one metric.
struct Point {
  std::string name;
  std::int64_t ordinal = 0;  // among this attempt's reports of this metric, from 1
  double step = 0;
  double value = 0;
};

/// A configuration that the store has seen.
struct KnownConfig {
  ConfigId id;
  bool discarded = false;  // all its trials were, so it is free to run again
};

struct QueuedTrial {
  TrialId id;
  std::int64_t attempts = 0;
  Table params;
};

struct Leader {
  TrialId trial;
  double objective = 0;
};

/// Where earlier runs left the sweep.
struct Standing {
  Counts counts;
  TrialId last_trial;
  ConfigId last_config;
  std::int64_t budget_used = 0;  // configurations that are in the space and not discarded
  std::string cursor;            // where the sampler may go on from; empty for the start
  std::optional<Leader> leader;
};

struct TrialAdmitted {
  TrialId trial;
  ConfigId config;
  Digest key;
  Table params;
  std::string cursor;
};

/// A trial that no node could ever hold. It fails without an attempt.
struct TrialRejected {
  TrialId trial;
  Seconds at = 0;
};

struct AttemptStarted {
  AttemptId attempt;
  std::string node;
  std::vector<std::string> gpus;
  std::vector<std::string> command;
  Seconds at = 0;
};

/// What only the node could decide.
struct AttemptPlaced {
  AttemptId attempt;
  std::vector<std::int64_t> cpus;
  std::vector<std::string> command;  // empty if unchanged
};

/// Drops what earlier attempts reported from `step` on, for one metric or for all.
struct PointsReplaced {
  AttemptId attempt;
  std::optional<std::string> name;
  double step = 0;
};

struct PointsReported {
  AttemptId attempt;
  std::vector<Point> points;
  Seconds at = 0;
};

struct MetricsSummarized {
  TrialId trial;
  Table latest;
  std::optional<double> reduced;  // the objective so far
};

struct AttemptEnded {
  AttemptId attempt;
  Outcome outcome = Outcome::kLost;
  std::optional<Reason> reason;
  std::string detail;  // the reason in words
  std::optional<std::int64_t> exit_code;
  std::optional<std::int64_t> signal;
  std::optional<double> objective;
  std::optional<Seconds> cpu_time;
  std::optional<Bytes> max_rss;
  Seconds duration = 0;
  Seconds at = 0;
};

/// The nodes and waits that `status` shows, replacing the last such record.
struct StatusChanged {
  Table status;
};

using Change =
    std::variant<TrialAdmitted, TrialRejected, AttemptStarted, AttemptPlaced, PointsReplaced,
                 PointsReported, MetricsSummarized, AttemptEnded, StatusChanged>;

}  // namespace winnow
