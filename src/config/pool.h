// Reads the [[pool]] tables.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "model/engine_settings.h"
#include "model/hardware.h"
#include "schedule/scaling.h"

namespace winnow::config {

struct Pool {
  std::string name;  // This is "slurm", or "slurm pool 2" among several.
  std::string origin;
  /// The caller fills in the hosts of a Slurm allocation.
  EngineSettings engine;
  /// This is set if the pool's nodes are requested as needed.
  std::optional<schedule::ScalingLimits> elasticity;
  std::optional<std::int64_t> max_nodes;

  // The pool may state these for each of its nodes.
  std::optional<Amount> cpus;
  std::optional<Bytes> memory;
  std::optional<std::int64_t> gpu_count;
  std::optional<std::vector<Gpu>> gpu_list;
  std::string gpus_origin;
  std::map<std::string, Amount> custom;
  std::vector<std::string> labels;

  [[nodiscard]] bool is_local() const { return engine.type == EngineType::kLocal; }
};

/// Returns at least one pool, even if `node` is null. Inside a Slurm allocation, a slurm pool
/// stands for that allocation. Throws InputError.
std::vector<Pool> read_pools(const DocumentNode* node, bool in_allocation);

/// Identifies the pool and host that a node comes from.
struct HostRef {
  std::size_t pool = 0;
  std::size_t host = 0;  // This matters only in a pool that has hosts.

  bool operator==(const HostRef&) const = default;
};

/// Returns the hosts that are not drained. When a run starts, their positions are their NodeIds.
std::vector<HostRef> fixed_hosts(const std::vector<Pool>& pools);

}  // namespace winnow::config
