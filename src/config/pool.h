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
  std::string name;  // "slurm", or "slurm pool 2" among several
  std::string origin;
  /// For a Slurm allocation, its hosts are still to be filled in.
  EngineSettings engine;
  /// Set if its nodes are requested as needed.
  std::optional<schedule::Elasticity> elasticity;
  std::optional<std::int64_t> max_nodes;

  // What it states of each node.
  std::optional<Amount> cpus;
  std::optional<Bytes> memory;
  std::optional<std::int64_t> gpu_count;
  std::optional<std::vector<Gpu>> gpu_list;
  std::string gpus_origin;
  std::map<std::string, Amount> custom;
  std::vector<std::string> labels;

  [[nodiscard]] bool is_local() const { return engine.type == EngineType::kLocal; }
};

/// At least one. `node` may be null. Inside a Slurm allocation, a slurm pool stands for that.
/// Throws InputError.
std::vector<Pool> read_pools(const DocumentNode* node, bool in_allocation);

/// Where a node comes from.
struct HostRef {
  std::size_t pool = 0;
  std::size_t host = 0;  // in a pool that has hosts
};

/// The hosts of all pools. Their positions here are their NodeIds.
std::vector<HostRef> fixed_hosts(const std::vector<Pool>& pools);

}  // namespace winnow::config
