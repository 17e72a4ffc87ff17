#include "driver/fleet.h"

#include <algorithm>

#include "schedule/explain.h"

namespace winnow::driver {

Fleet::Fleet(const config::Resources& resources)
    : resources_(resources), first_need_(need_of(resources.requests().front())) {
  for (const config::Request& request : resources.requests()) cluster_.add_shape(request.shape);
}

void Fleet::join(NodeId node, config::Offer offer, Seconds now) {
  if (node.index() == members_.size()) {
    cluster_.add_node(offer.capacity);
    members_.push_back({std::move(offer)});
    misfits_.clear();
  }
  members_.at(node.index()).joined_at = now;
  set_phase(node, Phase::kStarting);
}

void Fleet::set_phase(NodeId node, Phase phase) {
  members_.at(node.index()).phase = phase;
  if (phase == Phase::kLost) set_conditions(node, {});
  open_or_close(node);
}

void Fleet::set_conditions(NodeId node, protocol::Conditions conditions) {
  Member& member = members_.at(node.index());
  const auto& gpus = member.offer.capacity.gpus;
  for (std::size_t device = 0; device < gpus.size(); ++device) {
    const auto busy =
        std::ranges::count(conditions.busy_gpus, gpus[device].id, &protocol::BusyGpu::id);
    cluster_.block_device(node, device, busy > 0);
  }
  member.conditions = std::move(conditions);
  open_or_close(node);
}

void Fleet::open_or_close(NodeId node) {
  const bool open = member(node).phase == Phase::kReady && !member(node).conditions.low_memory;
  if (open != cluster_.is_open(node)) cluster_.set_open(node, open);
}

Need Fleet::need_of(const Table& params) {
  return resources_.varies() ? need_of(resources_.request_for(params)) : first_need_;
}

Need Fleet::need_of(const config::Request& request) {
  return {cluster_.add_shape(request.shape), request.cpus_given,
          request.pin && request.cpus_given && request.shape.cpus.is_whole(),
          request.enforce_memory ? std::optional(request.shape.memory) : std::nullopt};
}

std::optional<ShapeId> Fleet::only_shape() const {
  return resources_.varies() ? std::nullopt : std::optional(first_need_.shape);
}

bool Fleet::any_ready() const {
  return std::ranges::find(members_, Phase::kReady, &Member::phase) != members_.end();
}

bool Fleet::has_room() {
  for (ShapeId shape; shape.index() < cluster_.shape_count(); ++shape.value) {
    if (cluster_.has_room(shape)) return true;
  }
  return false;
}

const std::string& Fleet::misfit(ShapeId shape) {
  const auto [entry, is_new] = misfits_.try_emplace(shape);
  for (std::size_t i = 0; is_new && i < members_.size(); ++i) {
    const config::Offer& offer = members_[i].offer;
    entry->second =
        schedule::explain_misfit(cluster_.shape(shape), offer.name, schedule::Node(offer.capacity));
    if (entry->second.empty()) break;
  }
  return entry->second;
}

std::vector<std::string> Fleet::gpu_ids(const schedule::Grant& grant) const {
  std::vector<std::string> ids;
  ids.reserve(grant.devices.size());
  for (const std::size_t device : grant.devices) {
    ids.push_back(member(grant.node).offer.capacity.gpus[device].id);
  }
  return ids;
}

}  // namespace winnow::driver
