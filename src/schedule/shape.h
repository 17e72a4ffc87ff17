// A shape is what a trial needs, and a capacity is what a node has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/amount.h"
#include "base/units.h"
#include "model/hardware.h"

namespace winnow::schedule {

/// At most `trials` of the trials in `group` run on one node. Each worker counts as one.
struct PerNode {
  std::size_t group = 0;
  std::int64_t trials = 0;

  bool operator==(const PerNode&) const = default;
};

/// With `gpus = "auto"`, a worker gets one device on a node that has any.
enum class AutoGpu : std::uint8_t {
  kNo,
  kPacked,  // It shares the device with as many of its like as the device's Packing allows.
  kWhole,
};

/// Says how many workers with AutoGpu::kPacked a device takes now, and why no more.
struct Packing {
  enum class Limit : std::uint8_t { kMeasuring, kUnmeasurable, kMemory, kTime, kNone };

  std::int64_t most = 1;
  Limit limit = Limit::kMeasuring;  // With kNone they leave it idle, so it may even be blocked.

  bool operator==(const Packing&) const = default;
};

/// After trials have run out of memory together, fewer run at once than their shapes would allow.
struct CrowdLimits {
  std::int64_t on_node = std::numeric_limits<std::int64_t>::max();
  std::int64_t on_device = std::numeric_limits<std::int64_t>::max();
};

struct Shape {
  Amount cpus{};
  Bytes memory = 0;
  /// This is a whole number of devices, or a fraction of one.
  Amount gpus{};
  /// Each whole device must have at least this much. Without whole devices, this much is taken.
  Bytes gpu_memory = 0;
  /// A device's model must contain one of these, in any letter case. An empty list allows any.
  std::vector<std::string> gpu_models{};
  std::map<std::string, Amount> custom{};
  std::vector<std::string> labels{};
  std::optional<PerNode> per_node{};
  /// Each worker needs all of the above. Workers may be on different nodes.
  std::int64_t workers = 1;
  AutoGpu auto_gpu = AutoGpu::kNo;
  bool is_alone = false;  // No other trial runs on its nodes.

  /// Holds for a stated share.
  [[nodiscard]] bool shares_gpu() const {
    return auto_gpu == AutoGpu::kNo && gpus.floor() == 0 && devices() > 0;
  }
  /// Counts the devices without which it cannot run.
  [[nodiscard]] std::size_t devices() const {
    if (gpus.units > 0) return static_cast<std::size_t>(gpus.ceil());
    return gpu_memory > 0 || (auto_gpu != AutoGpu::kNo && !gpu_models.empty()) ? 1 : 0;
  }
  bool operator==(const Shape&) const = default;
};

struct Capacity {
  Amount cpus{};
  Bytes memory = 0;
  std::vector<Gpu> gpus{};
  std::map<std::string, Amount> custom{};
  std::vector<std::string> labels{};
};

enum class Dimension : std::uint8_t {
  kLabels,
  kGpus,
  kCpus,
  kMemory,
  kCustom,
  kPerNode,
  kShare,
  kCrowd
};

}  // namespace winnow::schedule
