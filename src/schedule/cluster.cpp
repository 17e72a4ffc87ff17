#include "schedule/cluster.h"

#include <algorithm>

#include "base/error.h"

namespace winnow::schedule {

ShapeId Cluster::add_shape(const Shape& shape) {
  const auto known = std::ranges::find(shapes_, shape);
  const ShapeId id{known - shapes_.begin()};
  if (known != shapes_.end()) return id;
  smallest_.cpus = shapes_.empty() ? shape.cpus : std::min(smallest_.cpus, shape.cpus);
  smallest_.memory = shapes_.empty() ? shape.memory : std::min(smallest_.memory, shape.memory);
  // The largest count of workers is the least restricted by a node's share of jobs.
  smallest_.workers = std::max(smallest_.workers, shape.workers);
  shapes_.push_back(shape);
  NodeSet& nodes = may_fit_.emplace_back();
  nodes.grow(nodes_.size());
  for (NodeId node; node.index() < nodes_.size(); ++node.value) nodes.insert(node);
  return id;
}

NodeId Cluster::add_node(Capacity capacity) {
  const NodeId id{std::ssize(nodes_)};
  nodes_.push_back({.resources = Node(std::move(capacity))});
  for (NodeSet& nodes : may_fit_) nodes.grow(nodes_.size());
  on_change(id, false);
  return id;
}

void Cluster::set_capacity(NodeId node, Capacity capacity) {
  Entry& entry = nodes_[node.index()];
  ensure(!entry.open && entry.resources.trials() == 0, "only an unused node changes its size");
  entry.resources = Node(std::move(capacity));
}

void Cluster::resize(NodeId node, Capacity capacity) {
  nodes_[node.index()].resources.resize(std::move(capacity));
  on_change(node, true);
}

void Cluster::set_open(NodeId node, bool open) {
  nodes_[node.index()].open = open;
  on_change(node, !open);
}

void Cluster::set_share(NodeId node, std::int64_t workers) {
  nodes_[node.index()].resources.set_share(workers);
  on_change(node, true);
}

void Cluster::block_device(NodeId node, std::size_t device, bool blocked) {
  Node& resources = nodes_[node.index()].resources;
  if (resources.is_blocked(device) == blocked) return;
  resources.block(device, blocked);
  on_change(node, blocked);
}

void Cluster::set_packing(NodeId node, std::size_t device, Packing packing) {
  nodes_[node.index()].resources.set_packing(device, packing);
  mark_may_fit(node);
}

void Cluster::set_held_by_others(NodeId node, std::size_t device, Bytes size) {
  Node& resources = nodes_[node.index()].resources;
  const Bytes before = resources.held_by_others(device);
  resources.set_held_by_others(device, size);
  if (size != before) on_change(node, size > before);
}

void Cluster::set_crowd_limits(NodeId node, CrowdLimits limits) {
  nodes_[node.index()].resources.set_crowd_limits(limits);
  mark_may_fit(node);
}

void Cluster::on_change(NodeId node, bool shrinks) {
  if (shrinks && reservation_ && reservation_->remainders.contains(node)) cancel_reservation();
  unreservable_.clear();
  mark_may_fit(node);
}

std::int64_t Cluster::room(ShapeId id) {
  if (shape(id).workers == 1) return find_room(id) ? 1 : 0;
  const Placement placement = place_some(id);
  for (const Grant& grant : placement) release(grant);
  return std::ssize(placement);
}

Placement Cluster::place(ShapeId id) {
  Placement placement = place_some(id);
  if (std::ssize(placement) < shape(id).workers) {
    for (const Grant& grant : placement) release(grant);
    return {};
  }
  if (reservation_ && reservation_->shape == id) cancel_reservation();
  return placement;
}

Placement Cluster::place_on(NodeId node, ShapeId id, const std::vector<Devices>& devices) {
  Node resources = nodes_[node.index()].resources;
  Placement placement;
  for (const Devices& own : devices) {
    if (!resources.can_take(shape(id), own)) return {};
    resources.take(shape(id), own);
    placement.push_back({node, id, own});
  }
  if (std::ssize(placement) != shape(id).workers) return {};
  nodes_[node.index()].resources = std::move(resources);
  on_change(node, true);
  return placement;
}

Placement Cluster::place_some(ShapeId id) {
  const Shape& needs = shape(id);
  Placement placement;
  while (std::ssize(placement) < needs.workers) {
    const auto node = find_room(id);
    if (!node) break;
    Node& resources = nodes_[node->index()].resources;
    Grant& grant = placement.emplace_back(Grant{.node = *node, .shape = id, .devices = {}});
    if (Node* remainder = remainder_for(id, *node)) {
      grant.devices = resources.intersected_with(*remainder).choose(needs);
      grant.reservation = reservations_made_;
      remainder->take(needs, grant.devices);
    } else {
      grant.devices = resources.choose(needs);
    }
    resources.take(needs, grant.devices);
    drop_if_full(*node);
  }
  return placement;
}

void Cluster::release(const Grant& grant) {
  const Shape& needs = shapes_[grant.shape.index()];
  nodes_[grant.node.index()].resources.release(needs, grant.devices);
  if (reservation_ && grant.reservation == reservations_made_) {
    reservation_->remainders.at(grant.node).release(needs, grant.devices);
  }
  mark_may_fit(grant.node);
}

bool Cluster::reserve(ShapeId id) {
  if (reservation_ && reservation_->shape == id) return true;
  if (unreservable_.contains(id)) return false;
  const Shape& needs = shape(id);
  std::map<NodeId, Node> remainders;
  for (std::int64_t left = needs.workers; left > 0;) {
    std::optional<NodeId> least_busy;
    for (NodeId at; at.index() < nodes_.size(); ++at.value) {
      const bool less_busy = !least_busy || node(at).trials() < node(*least_busy).trials();
      if (is_open(at) && less_busy && !remainders.contains(at) && node(at).emptied().fits(needs))
        least_busy = at;
    }
    if (!least_busy) {
      unreservable_.insert(id);
      return false;
    }
    Node& remainder = remainders.emplace(*least_busy, node(*least_busy).emptied()).first->second;
    remainder.take(needs, node(*least_busy).soonest_free(needs));
    for (--left; left > 0 && remainder.fits(needs); --left)
      remainder.take(needs, remainder.choose(needs));
  }
  cancel_reservation();
  ++reservations_made_;
  reservation_ = Reservation{id, std::move(remainders)};
  return true;
}

void Cluster::cancel_reservation() {
  if (!reservation_) return;
  for (const auto& [node, remainder] : reservation_->remainders) mark_may_fit(node);
  reservation_.reset();
}

std::optional<NodeId> Cluster::find_room(ShapeId shape) {
  const Shape& needs = shapes_[shape.index()];
  NodeSet& candidates = may_fit_[shape.index()];
  while (const auto node = candidates.first()) {
    const Entry& entry = nodes_[node->index()];
    if (entry.open && entry.resources.fits(needs)) {
      const Node* remainder = remainder_for(shape, *node);
      if (remainder == nullptr || entry.resources.intersected_with(*remainder).fits(needs))
        return node;
    }
    candidates.erase(*node);
  }
  return std::nullopt;
}

Node* Cluster::remainder_for(ShapeId shape, NodeId node) {
  if (!reservation_ || reservation_->shape == shape) return nullptr;
  const auto remainder = reservation_->remainders.find(node);
  return remainder != reservation_->remainders.end() ? &remainder->second : nullptr;
}

void Cluster::mark_may_fit(NodeId node) {
  for (NodeSet& nodes : may_fit_) nodes.insert(node);
}

// This spares every shape a visit to a node on which none can fit.
void Cluster::drop_if_full(NodeId node) {
  const Node& resources = nodes_[node.index()].resources;
  if (resources.fits(smallest_) || resources.has_a_trial_alone()) return;
  for (NodeSet& nodes : may_fit_) nodes.erase(node);
}

}  // namespace winnow::schedule
