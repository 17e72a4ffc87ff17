// A Node tracks what one node has, and how much of that is free. Copies are cheap and independent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/shape.h"

namespace winnow::schedule {

/// Devices are positions in a node's list of GPUs.
using Devices = std::vector<std::size_t>;

class Node {
 public:
  explicit Node(Capacity capacity);

  /// Returns the first dimension that falls short, if any. This is the one test of what fits now.
  [[nodiscard]] std::optional<Dimension> lacks(const Shape& shape) const;
  [[nodiscard]] bool fits(const Shape& shape) const { return !lacks(shape); }
  [[nodiscard]] bool lacks(const Shape& shape, Dimension dimension) const;

  /// Chooses the devices for a shape that fits. A fraction goes to the shared device that it fills
  /// best. Where there is a choice, whole devices are of one model and are the smallest. With
  /// "auto", it is the device with the fewest trials, and then the one with the most memory.
  [[nodiscard]] Devices choose(const Shape& shape) const;
  /// Returns the suitable devices that are most nearly free. The shape must fit the empty node.
  [[nodiscard]] Devices soonest_free(const Shape& shape) const;
  /// Returns whether `take` would over-commit nothing, whatever else limits new trials.
  [[nodiscard]] bool can_take(const Shape& shape, const Devices& devices) const;
  void take(const Shape& shape, const Devices& devices);
  void release(const Shape& shape, const Devices& devices);

  /// The GPUs must be the same. What is taken stays so, even beyond the new amounts.
  void resize(Capacity capacity);

  /// A blocked device is not handed out, but whoever holds it keeps it.
  void block(std::size_t device, bool blocked) { gpus_.at(device).blocked = blocked; }

  void set_packing(std::size_t device, Packing packing) { gpus_.at(device).packing = packing; }
  /// This much of the device is not there for trials that ask for a size.
  void set_held_by_others(std::size_t device, Bytes size) { gpus_.at(device).of_others = size; }
  void set_crowd_limits(CrowdLimits limits) { crowd_limits_ = limits; }
  /// Limits trials that ask for no CPUs: they start only while the node runs fewer workers than
  /// this, or fewer than one such trial has.
  void set_share(std::int64_t workers) { share_ = workers; }

  /// Returns this node with nothing running on it.
  [[nodiscard]] Node emptied() const;
  /// Returns what is free both here and on `other`, which is a copy of this node.
  [[nodiscard]] Node intersected_with(const Node& other) const;
  /// Returns how many workers of this shape could start now, counting to `limit` at most.
  [[nodiscard]] std::int64_t room_for(const Shape& shape, std::int64_t limit) const;

  [[nodiscard]] const Capacity& capacity() const { return *capacity_; }
  [[nodiscard]] Amount free_cpus() const { return cpus_; }
  [[nodiscard]] Bytes free_memory() const { return memory_; }
  [[nodiscard]] Amount free_custom(const std::string& name) const;
  /// Returns a fraction from 0 to 1, rounded down.
  [[nodiscard]] Amount free_share(std::size_t device) const;
  [[nodiscard]] Bytes free_gpu_memory(std::size_t device) const;
  [[nodiscard]] bool is_idle(std::size_t device) const;
  [[nodiscard]] bool is_blocked(std::size_t device) const { return gpus_[device].blocked; }
  [[nodiscard]] std::int64_t trials() const { return trials_; }
  [[nodiscard]] std::int64_t trials_on(std::size_t device) const { return gpus_[device].trials; }
  [[nodiscard]] Packing packing(std::size_t device) const { return gpus_[device].packing; }
  [[nodiscard]] Bytes held_by_others(std::size_t device) const { return gpus_[device].of_others; }
  /// Returns whether other programs turn out to hold what trials have been given.
  [[nodiscard]] bool is_overbooked(std::size_t device) const {
    return gpus_[device].free < gpus_[device].of_others * Amount::kScale;
  }
  [[nodiscard]] const CrowdLimits& crowd_limits() const { return crowd_limits_; }
  [[nodiscard]] bool has_a_trial_alone() const { return alone_ > 0; }
  /// Counts the devices that the shape gets here.
  [[nodiscard]] std::size_t devices_for(const Shape& shape) const {
    return shape.auto_gpu != AutoGpu::kNo && !gpus_.empty() ? 1 : shape.devices();
  }

 private:
  // A device is counted in ten-thousandths of a byte, in which fractions and sizes are both exact.
  struct Device {
    std::int64_t free = 0;
    bool blocked = false;
    std::int64_t trials = 0;
    bool is_packed = false;  // Those trials have the whole of it between them.
    Packing packing{};
    Bytes of_others = 0;
  };

  explicit Node(std::shared_ptr<const Capacity> capacity);
  [[nodiscard]] bool has_room(const Shape& shape, std::size_t device) const;
  [[nodiscard]] bool lacks_gpus(const Shape& shape) const;
  void add(const Shape& shape, const Devices& devices, std::int64_t trials);

  Amount cpus_;
  Bytes memory_ = 0;
  std::int64_t trials_ = 0;
  std::int64_t share_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t alone_ = 0;  // This many of the workers have the node to themselves.
  CrowdLimits crowd_limits_;
  std::vector<Device> gpus_;
  std::map<std::string, Amount> custom_;
  std::vector<std::int64_t> group_trials_;
  std::shared_ptr<const Capacity> capacity_;
};

/// Returns whether a device is of a model and size that the shape can use.
bool suits(const Gpu& gpu, const Shape& shape);
/// Returns the fraction of a suitable device that the shape takes, from 0 to 1.
double share_of(const Gpu& gpu, const Shape& shape);

}  // namespace winnow::schedule
