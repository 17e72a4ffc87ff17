// A driver's state for `winnow status`: who holds what on each node, and why the next trial waits.
// run/status_file.h serializes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/exit_status.h"
#include "model/status.h"
#include "protocol/messages.h"
#include "schedule/node.h"

namespace winnow::driver {

struct WorkerStatus {
  WorkerId id;
  Seconds started_at = 0;
  const schedule::Shape* shape = nullptr;
  schedule::Devices devices;
  std::vector<std::int64_t> cpus;
  Bytes returning = 0;  // This much of its folder is being copied back.
};

struct NodeStatus {
  enum class State : std::uint8_t {
    kPending,
    kStarting,
    kReady,
    kPaused,
    kSetAside,
    kLeaving,
    kLost,
    kUnreachable,
    kDraining
  };

  std::string name;
  State state;
  std::string reason;
  schedule::Node resources;
  protocol::Conditions conditions;
  std::vector<WorkerStatus> workers;  // They are sorted.
};

struct Wait {
  // Each comment names the fields that are set.
  enum class Kind : std::uint8_t {
    kStoreLocked,
    kStopping,
    kEarlierLease,  // It has `until`.
    kLease,         // It has a node and `until`.
    kConstraints,
    kModel,
    kLogReplay,
    kImport,    // It has a node.
    kShortage,  // It has a node.
    kBackoff,
    kRetry,  // It counts trials.
    kJobs,
    kAllWorkers,
    // Each of these has a node.
    kQuarantine,
    kLowMemory,
    kResources,
    kGpuBusy,
    kEarlierTrials,
    kNodeStarting,
    kNodePending,
    kAgentRestarting,
    kConnecting,
    kHostUnusable,
    kPoolFailing,  // It has a pool, and counts its failures.
  };

  Kind kind;
  Seconds print_at = kNever;  // From then on it is worth printing.
  NodeId node{};
  Seconds until = 0;
  std::int64_t count = 0;
  NodeProblem pool{};
};

struct Status {
  Seconds at = 0;
  Progress progress;
  std::optional<ExitStatus> stopping;
  const schedule::Shape* next_shape = nullptr;  // It is null if no trial is left to start.
  std::vector<Wait> waits;  // Of the nodes that wait for one reason, only the first few are here.
  std::vector<std::optional<NodeStatus>> nodes;  // They go by id. An unused id has nothing.
  std::vector<NodeId> changed_nodes;             // Only these differ from the last status.
};

}  // namespace winnow::driver

template <>
inline constexpr auto winnow::kNames<winnow::driver::NodeStatus::State> =
    std::to_array<std::string_view>({"pending", "starting", "ready", "paused", "set_aside",
                                     "leaving", "lost", "unreachable", "draining"});
