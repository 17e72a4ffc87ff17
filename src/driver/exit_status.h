// Why a run ends. run/driver_messages.h puts it into words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace winnow::driver {

/// A node or a pool cannot be used.
struct NodeProblem {
  std::string name;
  std::string why;  // It is in the engine's words, and empty for a node that was set aside.
};

struct ExitStatus {
  // Each comment says what `number` and `detail` hold.
  enum class Cause : std::uint8_t {
    kSearchEnded,
    kSpaceUsedUp,
    kSearchTimeSpent,
    kTargetReached,  // The number is the trial.
    kStopRequested,
    kTimeLimit,
    kStoreLocked,
    kSignal,             // The number is the signal.
    kStoreFailed,        // The detail is the store's error.
    kImportFailed,       // `nodes` has the node and Python's output.
    kMismatch,           // The detail says how the sweep does not suit its program.
    kOtherCode,          // The detail is a file, of which the one of `nodes` has another content.
    kWritesIntoData,     // The detail is a folder.
    kTooManyFailures,    // The number counts the failures.
    kFirstTrialsFailed,  // The number counts them.
    kFailuresInARow,     // The number counts them.
    kKeepersKilled,      // The number is the trial, and the detail says how often.
    kNoUsableNode,       // `nodes` has the causes. The detail says what the usable ones lack.
    kSearchGaveUp,       // The detail is the search's problem.
    kNoPointPasses,
    kNoResult,  // Trials have completed, but no configuration ranks.
  };
  /// A run that would have finished gives up if it has no completed trial to show.
  enum class Completed : std::uint8_t { kSome, kNone, kOnlyOutsideTheSpace };

  Cause cause = Cause::kSearchEnded;
  std::int64_t number = 0;
  std::string detail{};
  std::vector<NodeProblem> nodes{};
  Completed completed = Completed::kSome;

  [[nodiscard]] int code() const {
    if (cause <= Cause::kTargetReached)
      return completed == Completed::kSome ? kExitFinished : kExitGaveUp;
    if (cause <= Cause::kStoreLocked) return kExitPaused;
    if (cause == Cause::kSignal) return kExitSignal + static_cast<int>(number);
    if (cause == Cause::kStoreFailed) return kExitStore;
    return cause <= Cause::kWritesIntoData ? kExitBadInput : kExitGaveUp;
  }
};

}  // namespace winnow::driver
