// What winnow says to kubectl, and how it reads a pod's status.
#pragma once

#include <string>
#include <vector>

#include "pool/engine.h"

namespace winnow::pool {

/// One pod for each node, all with one label. Its settings must have been through `settle_cluster`.
std::unique_ptr<Engine> make_kubernetes_engine(EngineParts parts);

/// Reads a `pod_template` file, and fixes the context and the namespace, so that a change to the
/// user's configuration cannot send later commands elsewhere. Blocks. Throws InputError, without a
/// place, or SystemError if there is no kubectl.
void settle_cluster(EngineSettings& settings);

/// The flags that choose the context and the namespace.
std::vector<std::string> cluster_flags(const EngineSettings& settings);
std::vector<std::string> kubectl(const std::vector<std::string>& cluster,
                                 const std::vector<std::string>& words);
/// The flag that selects the pods of `group`.
std::string selector(const std::string& group);

/// The template, with the agent as its first container.
Value make_pod(const EngineSettings& settings, const std::string& group, const std::string& name,
               Seconds grace);

struct PodState {
  enum class Stage : std::uint8_t {
    kWaiting,
    kRunning,
    kFailing,  // it may not have ended, but is of no use
    kEnded,    // the kubelet has seen the agent's container end, and with it all its processes
  };

  Stage stage;
  std::string reason;
};

PodState read_pod(const Value& pod, const std::string& container);

}  // namespace winnow::pool
