// What an agent found on its node: only the part that winnow was given.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/amount.h"
#include "base/units.h"

namespace winnow {

enum class GpuVendor : std::uint8_t { kNvidia, kAmd };

/// Names the variable that says which devices a process may use.
inline std::string visibility_variable(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

struct Gpu {
  std::string id;  // A trial sees this in its visibility variable.
  std::string model{};
  Bytes memory = 0;  // It is 0 if unknown.

  bool operator==(const Gpu&) const = default;
};

struct Hardware {
  Amount cpus;                     // The affinity mask and the cgroup's quota both limit it.
  std::int64_t pinnable_cpus = 0;  // Only the affinity mask limits it.
  Bytes memory = 0;
  GpuVendor gpu_vendor = GpuVendor::kNvidia;
  std::vector<Gpu> gpus;
  std::string gpu_restriction;    // It is the inherited "CUDA_VISIBLE_DEVICES=2,3", if any.
  std::string gpu_problem;        // It says why GPUs may be missing from the list.
  bool gpu_tool_missing = false;  // That is the only problem, as is usual without GPUs.
};

}  // namespace winnow
