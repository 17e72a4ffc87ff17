// The books of one node: what it has, and what of that is free. Copies are cheap and independent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/shape.h"

namespace winnow::schedule {

/// Positions in a node's list of GPUs.
using Devices = std::vector<std::size_t>;

class Node {
 public:
  explicit Node(Capacity capacity);

  /// The one test of whether a shape fits now: the first dimension that falls short, if any does.
  [[nodiscard]] std::optional<Dimension> lacks(const Shape& shape) const;
  [[nodiscard]] bool fits(const Shape& shape) const { return !lacks(shape); }
  /// Whether this one dimension falls short.
  [[nodiscard]] bool lacks(const Shape& shape, Dimension dimension) const;

  /// The devices to give a shape that fits. A share goes to the shared device that it fills best.
  /// Whole devices are of one model, and the smallest, where there is a choice.
  [[nodiscard]] Devices choose(const Shape& shape) const;
  /// The suitable devices that are nearest to being free, for a shape that fits once it is emptied.
  [[nodiscard]] Devices soonest_free(const Shape& shape) const;
  void take(const Shape& shape, const Devices& devices);
  void release(const Shape& shape, const Devices& devices);

  /// A blocked device is not handed out. Whoever holds it keeps it.
  void block(std::size_t device, bool blocked) { gpus_.at(device).blocked = blocked; }

  /// Trials that ask for no CPUs start only while it has fewer workers than this, or than one such
  /// trial has.
  void set_share(std::int64_t workers) { share_ = workers; }

  /// This node with nothing running on it.
  [[nodiscard]] Node emptied() const;
  /// What is free both here and on `other`, a copy of this node.
  [[nodiscard]] Node intersected_with(const Node& other) const;
  /// How many trials of this shape could start now, counting to `limit` at most.
  [[nodiscard]] std::int64_t room_for(const Shape& shape, std::int64_t limit) const;

  [[nodiscard]] const Capacity& capacity() const { return *capacity_; }
  [[nodiscard]] Amount free_cpus() const { return cpus_; }
  [[nodiscard]] Bytes free_memory() const { return memory_; }
  [[nodiscard]] Amount free_custom(const std::string& name) const;
  /// From 0 to 1, rounded down.
  [[nodiscard]] Amount free_share(std::size_t device) const;
  [[nodiscard]] Bytes free_gpu_memory(std::size_t device) const;
  [[nodiscard]] bool is_idle(std::size_t device) const;
  [[nodiscard]] bool is_blocked(std::size_t device) const { return gpus_[device].blocked; }
  [[nodiscard]] std::int64_t trials() const { return trials_; }

 private:
  // A device is counted in ten-thousandths of a byte, in which fractions and sizes are both exact.
  struct Device {
    std::int64_t free = 0;
    bool blocked = false;
  };

  explicit Node(std::shared_ptr<const Capacity> capacity);
  [[nodiscard]] bool has_room(const Shape& shape, std::size_t device) const;
  [[nodiscard]] bool lacks_gpus(const Shape& shape) const;
  void add(const Shape& shape, const Devices& devices, std::int64_t trials);

  Amount cpus_;
  Bytes memory_ = 0;
  std::int64_t trials_ = 0;
  std::int64_t share_ = std::numeric_limits<std::int64_t>::max();
  std::vector<Device> gpus_;
  std::map<std::string, Amount> custom_;
  std::vector<std::int64_t> group_trials_;
  std::shared_ptr<const Capacity> capacity_;
};

/// Whether a device is of a model and size that the shape can use.
bool suits(const Gpu& gpu, const Shape& shape);
/// The part of a suitable device that the shape takes, from 0 to 1.
double share_of(const Gpu& gpu, const Shape& shape);

}  // namespace winnow::schedule
