// Builds the pod that runs an agent, and reads a pod's status.
#pragma once

#include <string>

#include "model/engine_settings.h"

namespace winnow::pool {

/// The value of this label is the pod's group.
inline constexpr const char* kGroupLabel = "winnow-run";

/// Returns the first item of a list, or null.
const Value& first_of(const Value& list);

/// Returns the pool's template, with the agent as its first container.
Value make_pod(const EngineSettings& settings, const std::string& group, const std::string& name,
               Seconds grace);

/// Returns the shell text that `kubectl exec` runs in that pod to start its agent.
std::string agent_script(const std::string& name);

struct PodState {
  enum class Stage : std::uint8_t {
    kWaiting,
    kRunning,
    kFailing,  // The pod may not have ended, but is of no use.
    kEnded,    // The kubelet has seen the agent's container end, with all its processes.
  };

  Stage stage;
  std::string reason;
  bool ran_out_of_memory = false;
};

PodState read_pod(const Value& pod, const std::string& container);

}  // namespace winnow::pool
