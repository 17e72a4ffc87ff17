#include "schedule/node.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace winnow::schedule {
namespace {

std::int64_t size_of(const Gpu& gpu) {
  return std::max<Bytes>(gpu.memory, 1);
}

std::int64_t whole(const Gpu& gpu) {
  return size_of(gpu) * Amount::kScale;
}

std::int64_t demand(const Gpu& gpu, const Shape& shape) {
  if (!shape.shares_gpu()) return whole(gpu);
  return std::max(shape.gpus.units * size_of(gpu), shape.gpu_memory * Amount::kScale);
}

}  // namespace

bool suits(const Gpu& gpu, const Shape& shape) {
  const auto is_in_model_name = [&](const std::string& model) {
    return lowercase(gpu.model).find(lowercase(model)) != std::string::npos;
  };
  return gpu.memory >= shape.gpu_memory &&
         (shape.gpu_models.empty() || std::ranges::any_of(shape.gpu_models, is_in_model_name));
}

double share_of(const Gpu& gpu, const Shape& shape) {
  if (!shape.shares_gpu()) return 1;
  return std::max(shape.gpus.real(),
                  static_cast<double>(shape.gpu_memory) / static_cast<double>(size_of(gpu)));
}

Node::Node(Capacity capacity) : Node(std::make_shared<const Capacity>(std::move(capacity))) {}

Node::Node(std::shared_ptr<const Capacity> capacity)
    : cpus_(capacity->cpus),
      memory_(capacity->memory),
      custom_(capacity->custom),
      capacity_(std::move(capacity)) {
  for (const Gpu& gpu : capacity_->gpus) gpus_.push_back({.free = whole(gpu)});
}

std::optional<Dimension> Node::lacks(const Shape& shape) const {
  if (lacks(shape, Dimension::kCpus)) return Dimension::kCpus;
  if (lacks(shape, Dimension::kMemory)) return Dimension::kMemory;
  if (lacks(shape, Dimension::kGpus)) return Dimension::kGpus;
  if (lacks(shape, Dimension::kCustom)) return Dimension::kCustom;
  if (lacks(shape, Dimension::kLabels)) return Dimension::kLabels;
  if (lacks(shape, Dimension::kPerNode)) return Dimension::kPerNode;
  if (lacks(shape, Dimension::kShare)) return Dimension::kShare;
  if (lacks(shape, Dimension::kCrowd)) return Dimension::kCrowd;
  return std::nullopt;
}

bool Node::lacks(const Shape& shape, Dimension dimension) const {
  switch (dimension) {
    case Dimension::kCpus: return shape.cpus > cpus_;
    case Dimension::kMemory: return shape.memory > memory_;
    case Dimension::kGpus: return devices_for(shape) > 0 && lacks_gpus(shape);
    case Dimension::kCustom:
      return std::ranges::any_of(shape.custom, [&](const auto& wanted) {
        return wanted.second > free_custom(wanted.first);
      });
    case Dimension::kLabels:
      return std::ranges::any_of(shape.labels, [&](const std::string& label) {
        return std::ranges::count(capacity_->labels, label) == 0;
      });
    case Dimension::kShare:
      return shape.cpus.units == 0 && trials_ >= std::max(share_, shape.workers);
    case Dimension::kCrowd:
      if (shape.is_alone) return trials_ > alone_ || alone_ >= shape.workers;
      return alone_ > 0 || trials_ >= std::max(crowd_limits_.on_node, shape.workers);
    case Dimension::kPerNode:
      return shape.per_node && shape.per_node->group < group_trials_.size() &&
             group_trials_[shape.per_node->group] >= shape.per_node->trials;
  }
  return false;
}

bool Node::has_room(const Shape& shape, std::size_t device) const {
  const Gpu& gpu = capacity_->gpus[device];
  const Device& state = gpus_[device];
  const bool is_packed = shape.auto_gpu == AutoGpu::kPacked;
  const bool stays_idle = is_packed && state.packing.limit == Packing::Limit::kNone;
  if ((state.blocked && !stays_idle) || !suits(gpu, shape) ||
      state.trials >= std::max(crowd_limits_.on_device, shape.workers))
    return false;
  if (is_packed && state.is_packed) return state.trials < state.packing.most;
  const Bytes withheld = shape.shares_gpu() && shape.gpu_memory > 0 ? state.of_others : 0;
  return state.free - (withheld * Amount::kScale) >= demand(gpu, shape);
}

bool Node::lacks_gpus(const Shape& shape) const {
  std::size_t found = 0;
  for (std::size_t device = 0; device < gpus_.size(); ++device) {
    if (has_room(shape, device)) ++found;
  }
  return found < devices_for(shape);
}

Devices Node::choose(const Shape& shape) const {
  Devices usable;
  if (devices_for(shape) == 0) return usable;
  for (std::size_t device = 0; device < gpus_.size(); ++device) {
    if (has_room(shape, device)) usable.push_back(device);
  }
  ensure(usable.size() >= devices_for(shape), "the shape fits");
  const auto& gpus = capacity_->gpus;
  if (shape.auto_gpu != AutoGpu::kNo) {
    return {std::ranges::min(usable, {}, [&](std::size_t device) {
      return std::pair(gpus_[device].trials, gpus_[device].of_others - gpus[device].memory);
    })};
  }
  const auto preference = [&](std::size_t device) {
    const auto alike = std::ranges::count_if(
        usable, [&](std::size_t other) { return gpus[other].model == gpus[device].model; });
    const bool would_mix = static_cast<std::size_t>(alike) < devices_for(shape);
    return std::tuple(would_mix, is_idle(device), gpus_[device].of_others > 0,
                      gpus_[device].free - demand(gpus[device], shape), gpus[device].memory,
                      std::string_view(gpus[device].model), device);
  };
  Devices chosen = usable;
  std::ranges::sort(chosen, {}, preference);
  chosen.resize(devices_for(shape));
  std::ranges::sort(chosen);
  return chosen;
}

Devices Node::soonest_free(const Shape& shape) const {
  Devices suitable;
  for (std::size_t device = 0; device < gpus_.size(); ++device) {
    if (!is_blocked(device) && suits(capacity_->gpus[device], shape)) suitable.push_back(device);
  }
  ensure(suitable.size() >= devices_for(shape), "the shape fits the empty node");
  std::ranges::stable_sort(suitable, std::greater(), [&](std::size_t device) {
    return std::pair(free_share(device), -gpus_[device].trials);
  });
  suitable.resize(devices_for(shape));
  return suitable;
}

bool Node::can_take(const Shape& shape, const Devices& devices) const {
  const auto is_free = [&](std::size_t device) {
    return (shape.auto_gpu == AutoGpu::kPacked && gpus_[device].is_packed) ||
           gpus_[device].free >= demand(capacity_->gpus[device], shape);
  };
  return !lacks(shape, Dimension::kCpus) && !lacks(shape, Dimension::kMemory) &&
         devices.size() == devices_for(shape) && std::ranges::all_of(devices, is_free);
}

void Node::resize(Capacity capacity) {
  ensure(capacity.gpus == capacity_->gpus, "a node keeps its GPUs");
  cpus_.units += capacity.cpus.units - capacity_->cpus.units;
  memory_ += capacity.memory - capacity_->memory;
  for (const auto& [name, amount] : capacity_->custom) custom_[name] += amount * -1;
  for (const auto& [name, amount] : capacity.custom) custom_[name] += amount;
  capacity_ = std::make_shared<const Capacity>(std::move(capacity));
}

void Node::take(const Shape& shape, const Devices& devices) {
  add(shape, devices, 1);
  ensure(cpus_.units >= 0 && memory_ >= 0, "a node is never over-committed");
}

void Node::release(const Shape& shape, const Devices& devices) {
  add(shape, devices, -1);
  ensure(trials_ >= 0, "only what was taken is given back");
}

void Node::add(const Shape& shape, const Devices& devices, std::int64_t trials) {
  trials_ += trials;
  alone_ += shape.is_alone ? trials : 0;
  cpus_ += shape.cpus * -trials;
  memory_ -= shape.memory * trials;
  for (const std::size_t device : devices) {
    Device& state = gpus_[device];
    state.trials += trials;
    if (shape.auto_gpu == AutoGpu::kPacked) {
      state.is_packed = state.trials > 0;
      state.free = state.is_packed ? 0 : whole(capacity_->gpus[device]);
    } else {
      state.free -= demand(capacity_->gpus[device], shape) * trials;
    }
    ensure(state.free >= 0, "a device is never over-committed");
  }
  for (const auto& [name, amount] : shape.custom) custom_[name] += amount * -trials;
  if (shape.per_node) {
    group_trials_.resize(std::max(group_trials_.size(), shape.per_node->group + 1));
    group_trials_[shape.per_node->group] += trials;
  }
}

Node Node::emptied() const {
  Node empty(capacity_);
  empty.share_ = share_;
  for (std::size_t device = 0; device < gpus_.size(); ++device) {
    empty.block(device, is_blocked(device));
    empty.set_held_by_others(device, held_by_others(device));
  }
  return empty;
}

Node Node::intersected_with(const Node& other) const {
  Node both = *this;
  both.cpus_ = std::min(cpus_, other.cpus_);
  both.trials_ = std::max(trials_, other.trials_);
  both.alone_ = std::max(alone_, other.alone_);
  both.memory_ = std::min(memory_, other.memory_);
  for (std::size_t device = 0; device < gpus_.size(); ++device) {
    Device& state = both.gpus_[device];
    state.free = std::min(state.free, other.gpus_[device].free);
    state.is_packed = state.is_packed && (other.gpus_[device].is_packed || other.is_idle(device));
  }
  for (auto& [name, amount] : both.custom_) amount = std::min(amount, other.free_custom(name));
  both.group_trials_.resize(std::max(group_trials_.size(), other.group_trials_.size()));
  for (std::size_t group = 0; group < other.group_trials_.size(); ++group) {
    both.group_trials_[group] = std::max(both.group_trials_[group], other.group_trials_[group]);
  }
  return both;
}

std::int64_t Node::room_for(const Shape& shape, std::int64_t limit) const {
  Node filled = *this;
  std::int64_t room = 0;
  for (; room < limit && filled.fits(shape); ++room) filled.take(shape, filled.choose(shape));
  return room;
}

Amount Node::free_custom(const std::string& name) const {
  const auto entry = custom_.find(name);
  return entry == custom_.end() ? Amount{} : entry->second;
}

Amount Node::free_share(std::size_t device) const {
  return {gpus_[device].free / size_of(capacity_->gpus[device])};
}

Bytes Node::free_gpu_memory(std::size_t device) const {
  return std::clamp<Bytes>((gpus_[device].free / Amount::kScale) - gpus_[device].of_others, 0,
                           capacity_->gpus[device].memory);
}

bool Node::is_idle(std::size_t device) const {
  return gpus_[device].free == whole(capacity_->gpus[device]);
}

}  // namespace winnow::schedule
