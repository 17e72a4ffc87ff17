// What a driver tells its user as it happens. run/driver_messages.h puts it into words.
#pragma once

#include <cstdint>
#include <string>

#include "base/ids.h"
#include "base/units.h"
#include "schedule/shape.h"

namespace winnow::driver {

struct Notice {
  // Each comment names the fields that are set.
  enum class Kind : std::uint8_t {
    kCancelling,  // It has a trial.
    kResumed,
    kUnpruned,          // It has a trial.
    kStartsOver,        // It has a trial, and the attempt's detail.
    kOverwritten,       // It has a trial, and a path as its detail.
    kTooManyMetrics,    // It has a trial, and the first name that was dropped as its detail.
    kEndOverdue,        // It has a trial.
    kCopyingFolder,     // It has a trial, and counts bytes.
    kFolderLost,        // It has a trial and a node.
    kTrialWarning,      // It has a trial, and the node's words as its detail.
    kNodeWarning,       // Its detail has the node's words.
    kPacking,           // It has a node, a device as its detail, and `gpu`.
    kRunsAlone,         // It has a trial, and the attempt's detail.
    kMethodChanged,     // Its detail names the sampler.
    kRevokedBySignal,   // It counts trials.
    kRevokedByLeaving,  // It counts trials, and has a node and why that left.
    kRevokedByLoss,     // It counts trials, and has a node.
    kImported,          // It has a node, a duration, and Python's output as its detail.
    kImportFailed,      // It has a node, and Python's output as its detail.
    kNodeLost,          // It counts trials, and has a node, why it was lost and its lease's rest.
    kNodeCutOff,        // It is like the last, for a host that holds its trials.
    kNodeLeaving,       // It counts trials, and has a node and why that leaves.
    kNodeSetAside,      // It has a node.
    kHostUnusable,      // It has a node, and why.
    kHostUsable,        // It has a node.
    kAdopted,           // It counts trials, and has a node.
    kDrained,           // It has a node.
    kPoolUnusable,      // It has a pool's name as its node, and why.
    kEndsNotStored,
  };

  struct GpuDecision {
    schedule::Packing packing;
    Bytes size = 0;  // One trial takes about this much memory, and this share of the time.
    double utilization = 0;
  };

  Kind kind;
  TrialId trial{};
  std::string node{};
  std::string detail{};
  std::int64_t count = 0;
  Seconds duration = 0;
  GpuDecision gpu{};
};

}  // namespace winnow::driver
