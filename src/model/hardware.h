// What an agent found on its node: only the part that winnow was given.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/amount.h"
#include "base/units.h"

namespace winnow {

enum class GpuVendor : std::uint8_t { kNvidia, kAmd };

/// The variable that says which devices a process may use.
inline std::string visibility_variable(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

struct Gpu {
  std::string id;  // as a trial sees it in its visibility variable
  std::string model{};
  Bytes memory = 0;  // 0 if unknown

  bool operator==(const Gpu&) const = default;
};

struct Hardware {
  Amount cpus;                     // the affinity mask, or the cgroup's quota if that is less
  std::int64_t pinnable_cpus = 0;  // the affinity mask
  Bytes memory = 0;
  GpuVendor gpu_vendor = GpuVendor::kNvidia;
  std::vector<Gpu> gpus;
  std::string gpu_restriction;    // the inherited "CUDA_VISIBLE_DEVICES=2,3", if there was one
  std::string gpu_problem;        // why GPUs may be missing from the list
  bool gpu_tool_missing = false;  // and that is all: usual where there are no GPUs
};

}  // namespace winnow
