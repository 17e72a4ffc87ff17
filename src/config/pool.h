// Reads [[pool]], and works out what the node offers from what it states and what it has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/hardware.h"
#include "config/document.h"
#include "schedule/shape.h"

namespace winnow::config {

/// What the local pool states. The rest is detected.
struct Pool {
  std::optional<Amount> cpus;
  std::optional<Bytes> memory;
  std::optional<std::int64_t> gpu_count;
  std::optional<std::vector<Gpu>> gpu_list;
  std::string gpus_origin;
  std::map<std::string, Amount> custom;
  std::vector<std::string> labels;
};

/// `node` may be null. Throws InputError.
Pool read_pool(const Node* node);

struct Offer {
  std::string name;
  schedule::Capacity capacity;
  bool can_pin = false;
  GpuVendor gpu_vendor = GpuVendor::kNvidia;
  std::vector<std::string> listed_gpus;
};

/// Throws InputError if the pool states GPUs that winnow was told not to use.
Offer make_offer(const Pool& pool, const Hardware& hardware);

}  // namespace winnow::config
