// Works out what a node offers, from its hardware and from what its pool states.
#pragma once

#include <string>
#include <vector>

#include "config/pool.h"
#include "schedule/explain.h"

namespace winnow::config {

struct Offer {
  std::string name;
  schedule::Capacity capacity;
  bool can_pin = false;
  GpuVendor gpu_vendor = GpuVendor::kNvidia;
  std::vector<std::string> listed_gpus;
};

/// Throws InputError if the pool states GPUs that the node was told not to use.
Offer make_offer(const Pool& pool, const std::string& name, const Hardware& hardware);

/// Describes the nodes that an elastic pool could bring.
schedule::NodeKind planned_nodes(const Pool& pool);

}  // namespace winnow::config
