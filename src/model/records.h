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
#include "model/line_kind.h"
#include "model/project_files.h"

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

/// A failed trial has one of these reasons.
enum class Reason : std::uint8_t {
  kExit,
  kSignal,
  kTimeout,
  kMemory,
  kSpawn,
  kNoMetric,
  kNotFinite,
  kUnschedulable,
  kNodeLost,
  kTransfer
};
template <>
inline constexpr auto kNames<Reason> =
    std::to_array<std::string_view>({"exit", "signal", "timeout", "memory", "spawn", "no_metric",
                                     "not_finite", "unschedulable", "node_lost", "transfer"});

/// An attempt ends with one of these outcomes.
enum class Outcome : std::uint8_t { kCompleted, kFailed, kCancelled, kInterrupted, kLost, kPruned };
template <>
inline constexpr auto kNames<Outcome> = std::to_array<std::string_view>(
    {"completed", "failed", "cancelled", "interrupted", "lost", "pruned"});

/// A trial that neighbours may have made fail runs without them from then on.
enum class Alone : std::uint8_t { kNo, kOnItsGpu, kOnItsNode };

/// This counts trials by state.
class Counts {
 public:
  std::int64_t& operator[](State state) { return counts_.at(static_cast<std::size_t>(state)); }
  std::int64_t operator[](State state) const { return counts_.at(static_cast<std::size_t>(state)); }
  void move(State from, State to, std::int64_t trials = 1) {
    (*this)[from] -= trials;
    (*this)[to] += trials;
  }
  /// Counts those that have a result, good or bad.
  [[nodiscard]] std::int64_t finished() const {
    return (*this)[State::kCompleted] + (*this)[State::kPruned] + (*this)[State::kFailed];
  }
  bool operator==(const Counts&) const = default;

 private:
  std::array<std::int64_t, kNames<State>.size()> counts_{};
};

// These two paths are relative to the sweep directory.
inline std::string trial_folder(TrialId trial) {
  return "trials/" + std::to_string(trial.value);
}
inline std::string worker_log(WorkerId worker) {
  const auto [trial, number] = worker.attempt;
  return "logs/" + std::to_string(trial.value) + "-" + std::to_string(number) +
         (worker.rank > 0 ? "-rank" + std::to_string(worker.rank) : "") + ".log";
}

struct MetricPoint {
  std::string name;
  std::int64_t ordinal = 0;  // It counts this attempt's reports of this metric, from 1.
  double step = 0;
  double value = 0;
  LineKind kind = LineKind::kTagged;
  std::int64_t attempt = 0;  // Only a point that was read back has this number.
};

struct TrialAdmitted {
  TrialId trial;
  ConfigId config;
  Digest key;
  Table params;
  std::string cursor;
  std::int64_t repeat = 1;
};

/// A trial ends apart from an attempt. It is cancelled or pruned, or it fails because no node could
/// ever hold it or its result has turned out not to count.
struct TrialClosed {
  TrialId trial;
  State state = State::kCancelled;
  std::optional<Reason> reason;
  std::string detail;
  Seconds at = 0;
  bool is_shelved = false;  // An edit has cancelled it, which another may undo.
};

inline constexpr const char* kOutsideTheSpace = "it is no longer in the space";

/// A trial is to run again. One that had failed gets all its retries back.
struct TrialReopened {
  TrialId trial;
  bool starts_over = false;      // See AttemptCounts::starts_over.
  State state = State::kQueued;  // It is kRunning while its attempt is still being stopped.
};

/// An attempt seemed to end by itself, but was cut short by a signal to the whole job. It
/// becomes interrupted, and its trial queued.
struct AttemptRevoked {
  AttemptId attempt;
  bool had_failed = false;
};

/// An attempt that was taken for lost has turned up on its node, and goes on.
struct AttemptAdopted {
  AttemptId attempt;
};

struct AttemptStarted {
  AttemptId attempt;
  std::string node;
  std::vector<std::string> gpus;
  std::int64_t seed = 0;
  std::vector<std::string> command;
  std::string workdir;
  std::vector<std::string> variables;  // These come from [env], as "NAME=value".
  Seconds at = 0;
  bool starts_over = false;
  std::string code_version{};  // This is empty unless its node has another than the run.
  /// Its trial stays queued, and users do not see it, until AttemptBegan. If the driver is killed
  /// before that, it counts as lost, since it may have begun.
  bool is_sent_ahead = false;
};

/// An attempt that was sent ahead has begun.
struct AttemptBegan {
  AttemptId attempt;
  std::string node;
  Seconds at = 0;
};

/// An attempt that was sent ahead will never begin.
struct AttemptDropped {
  AttemptId attempt;
};

/// Only an attempt with several workers records them. Its own node and command are those of rank 0.
struct WorkerStarted {
  WorkerId worker;
  std::string node;
  std::vector<std::string> gpus;
  std::vector<std::string> command;
  Seconds at = 0;
};

/// This holds what only the node could decide.
struct WorkerPlaced {
  WorkerId worker;
  bool one_of_several = false;
  std::vector<std::int64_t> cpus;
  // These two have the port filled in. An empty command means that neither has changed.
  std::vector<std::string> command{};
  std::vector<std::string> variables{};
};

/// Drops what earlier attempts reported from `step` on, for one metric or for all. Objectives that
/// take their best value are exempt, since that is the best over all attempts.
struct PointsReplaced {
  AttemptId attempt;
  std::optional<std::string> name;
  double step = 0;
};

/// Drops all that this attempt gave for a metric, or all that the earlier ones did.
struct PointsWithdrawn {
  AttemptId attempt;
  std::string name;
  bool of_earlier = false;
};

struct PointsReported {
  AttemptId attempt;
  std::vector<MetricPoint> points;  // A point that is already stored is skipped.
  Seconds at = 0;
};

/// Keeps the points of a series whose ordinal is a multiple of `stride`, or is in `spared`.
struct PointsThinned {
  AttemptId attempt;
  std::string name;
  std::int64_t stride = 1;
  std::array<std::int64_t, 3> spared{};
};

struct MetricsSummarized {
  TrialId trial;
  Table latest;  // A null value stands for the metric's last stored point.
  std::vector<std::optional<double>> reduced;  // These are the objectives so far.
};

struct AttemptEnded {
  AttemptId attempt;
  Outcome outcome = Outcome::kLost;
  State state = State::kQueued;  // The trial is left in this state.
  std::optional<Reason> reason{};
  std::string detail{};  // It gives the reason in words.
  std::optional<std::int64_t> exit_code{};
  std::optional<std::int64_t> signal{};
  std::vector<double> objectives{};  // Only a completed attempt has them.
  std::optional<Seconds> cpu_time{};
  std::optional<Bytes> max_rss{};
  Seconds duration = 0;
  Seconds at = 0;
  bool node_vanished = false;  // See AttemptCounts::losses.
  std::int64_t stalls = 0;
  std::optional<double> furthest_step{};
  Alone next_runs = Alone::kNo;
};

/// This is what an attempt has used of its GPUs so far.
struct GpuMeasured {
  AttemptId attempt;
  Bytes peak = 0;          // This is the most on any one device.
  double utilization = 0;  // This is its mean share of a device's time, from 0 to 1.
};

struct WorkerEnded {
  WorkerId worker;
  Outcome outcome = Outcome::kLost;
  std::optional<std::int64_t> exit_code;
  std::optional<std::int64_t> signal;
  std::optional<Seconds> cpu_time;
  std::optional<Bytes> max_rss;
  Seconds at = 0;
};

/// This records how long the run has been going, in case it is killed before it can say so.
struct TimeSpent {
  Seconds total = 0;
};

/// The space has no point left to try, whatever the budget.
struct SpaceUsedUp {};

/// The search has nothing left to do within its budget, though the space may have.
struct SearchOver {};

/// A trial has run this many more steps. Only a sweep that stops trials early counts them.
struct StepsRun {
  TrialId trial;
  double steps = 0;
};

/// All steps so far were counted on lines that have turned out not to hold the results.
struct StepsVoided {};

using Change =
    std::variant<TrialAdmitted, TrialClosed, TrialReopened, AttemptRevoked, AttemptStarted,
                 WorkerStarted, WorkerPlaced, PointsReplaced, PointsWithdrawn, PointsReported,
                 PointsThinned, MetricsSummarized, WorkerEnded, AttemptEnded, TimeSpent,
                 SpaceUsedUp, FileRead, Overwrite, GpuMeasured, SearchOver, StepsRun, StepsVoided,
                 AttemptAdopted, AttemptBegan, AttemptDropped>;

}  // namespace winnow
