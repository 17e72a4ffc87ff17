// Says how the nodes of a pool are reached. This is the part of [[pool]] that matters to ssh, Slurm
// or Kubernetes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/amount.h"
#include "base/names.h"
#include "base/units.h"
#include "base/value.h"

namespace winnow {

enum class EngineType : std::uint8_t { kLocal, kSsh, kSlurm, kKubernetes };
template <>
inline constexpr auto kNames<EngineType> =
    std::to_array<std::string_view>({"local", "ssh", "slurm", "kubernetes"});

/// A host is a node that is there whether or not winnow uses it.
struct Host {
  std::string name;
  // These are set only for a host in a Slurm allocation.
  std::int64_t allotted_cpus = 0;
  std::string gres{};
  bool is_drained = false;  // An edit has taken it out of a running sweep.

  bool operator==(const Host&) const = default;
};

struct EngineSettings {
  EngineType type = EngineType::kLocal;
  std::vector<Host> hosts{};  // This is empty where nodes are requested as needed.
  std::vector<std::string> args{};

  // These say what to request for each node.
  Amount cpus{};
  Bytes memory = 0;
  std::int64_t gpus = 0;
  std::optional<Seconds> walltime{};
  std::string image{};
  std::string kube_namespace{};
  std::string context{};
  Value pod_template{};  // This is a file's path, or the pod itself.

  std::string workdir{};
  bool sync = false;
  std::vector<std::string> include{};
  std::vector<std::string> exclude{};
  std::string setup{};
  Seconds node_timeout = 60;
  Seconds hold = 0;  // See protocol::Remote.

  bool operator==(const EngineSettings&) const = default;
};

}  // namespace winnow
