#include "run/wait_messages.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "run/driver_messages.h"
#include "schedule/explain.h"

namespace winnow::run {
namespace {

using Kind = driver::Wait::Kind;

std::string describe_shortage(const driver::NodeStatus& node, const schedule::Shape& shape) {
  std::vector<schedule::Holder> holders;
  for (const driver::WorkerStatus& worker : node.workers)
    holders.push_back({worker.id.attempt.trial, worker.shape, &worker.devices});
  std::string text =
      "next trial " + schedule::explain_shortage(shape, node.name, node.resources, holders);
  if (!node.resources.lacks(shape, schedule::Dimension::kGpus)) return text;
  for (const char* separator = "; "; const protocol::BusyGpu& gpu : node.conditions.busy_gpus) {
    text += printable(
        fmt::format("{}GPU {} is in use by {}", std::exchange(separator, ", "), gpu.id, gpu.user));
  }
  return text;
}

std::string ways_around(const driver::NodeStatus& node) {
  const auto& busy = node.conditions.busy_gpus;
  const auto gpu =
      std::ranges::find_if(busy, [](auto& one) { return one.user != protocol::kAnotherSweep; });
  return ". Pass --gpus 0 to run without a GPU" +
         (gpu == busy.end() ? ""
                            : ", or --set " + shell_quote("pool.gpus=[" + to_json(gpu->id) + "]") +
                                  " to share it anyway");
}

std::string describe_lease(const driver::Wait& wait, const driver::Status& status) {
  return "so no second copy starts for up to " +
         format_duration(std::max(wait.until - status.at, 0.0));
}

WaitMessage describe_on_node(const driver::Wait& wait, const driver::Status& status) {
  const std::optional<driver::NodeStatus>& known = status.nodes.at(wait.node.index());
  if (!known) return {};
  const driver::NodeStatus& node = *known;
  const std::string& name = node.name;
  switch (wait.kind) {
    case Kind::kLease:
      return {"lease", fmt::format("{} may still be alive on {}, which was lost, {}",
                                   count_of(std::ssize(node.workers), "trial"), name,
                                   describe_lease(wait, status))};
    case Kind::kImport: return {"import", "Python is importing the function on " + name};
    case Kind::kShortage:
      return {"shortage",
              fmt::format("{} cannot start more trials for now ({}); see ulimit -n and -u", name,
                          printable(node.conditions.shortage))};
    case Kind::kQuarantine: return {"node", name + " gets no trials, as they fail there"};
    case Kind::kLowMemory:
      return {
          "low_memory",
          fmt::format("{} is nearly out of memory ({} left); no trial starts until some is freed",
                      name, format_size(node.conditions.low_memory.value_or(0)))};
    case Kind::kResources: return {"resources", describe_shortage(node, *status.next_shape)};
    case Kind::kGpuBusy:
      return {"gpu_busy", describe_shortage(node, *status.next_shape) + ways_around(node)};
    case Kind::kEarlierTrials:
      return {"node", "trials of an earlier run are still ending on " + name};
    case Kind::kNodeStarting:
      return {"node", name + " is connected, and is getting ready for trials"};
    case Kind::kNodePending: return {"pending", name + " is pending: " + node.reason};
    case Kind::kAgentRestarting: return {"node", name + " is being started again"};
    case Kind::kConnecting: return {"node", "connecting to " + name + ", and running its setup"};
    default: return {"node", name + " cannot be used for now: " + node.reason};
  }
}

}  // namespace

WaitMessage describe(const driver::Wait& wait, const driver::Status& status,
                     const config::Sweep& sweep) {
  switch (wait.kind) {
    case Kind::kStoreLocked:
      return {"store",
              "another program holds a lock on sweep.db; running trials go on, and their results "
              "are kept until it lets go"};
    case Kind::kStopping:
      return {"stopping", "no more trials start: " +
                              describe(status.stopping.value_or(driver::ExitStatus()), sweep)};
    case Kind::kEarlierLease:
      return {"lease", "trials of an earlier run may still be alive on their nodes, " +
                           describe_lease(wait, status)};
    case Kind::kConstraints: return {"search", "looking for a point that passes the constraints"};
    case Kind::kModel: return {"search", "the sampler is choosing the next configuration"};
    case Kind::kLogReplay:
      return {"log", "the log of an interrupted attempt is being read for its last reports"};
    case Kind::kBackoff:
      return {"backoff", "trials are failing one after another, so the next start slowly"};
    case Kind::kRetry:
      return {"retry", count_of(wait.count, "trial") + " will be retried after a pause"};
    case Kind::kJobs:
      return {"jobs", fmt::format("next trial waits for a running one to end, as jobs is {}",
                                  sweep.limits.jobs.value_or(0))};
    case Kind::kAllWorkers:
      return {"resources",
              "next trial needs " + schedule::describe(*status.next_shape) + ", all at once"};
    case Kind::kPoolFailing:
      return {"pool", fmt::format("requests to {} have failed {} in a row: {}", wait.pool.name,
                                  count_of(wait.count, "time"), wait.pool.why)};
    default: return describe_on_node(wait, status);
  }
}

}  // namespace winnow::run
