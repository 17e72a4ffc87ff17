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
  smallest_.workers = std::max(smallest_.workers, shape.workers);  // more may exceed a share
  shapes_.push_back(shape);
  NodeSet& nodes = may_fit_.emplace_back();
  nodes.grow(nodes_.size());
  for (NodeId node; node.index() < nodes_.size(); ++node.value) nodes.insert(node);
  return id;
}

NodeId Cluster::add_node(Capacity capacity) {
  const NodeId id{std::ssize(nodes_)};
  nodes_.push_back({.books = Node(std::move(capacity))});
  for (NodeSet& nodes : may_fit_) nodes.grow(nodes_.size());
  on_change(id, false);
  return id;
}

void Cluster::set_capacity(NodeId node, Capacity capacity) {
  Member& member = nodes_[node.index()];
  ensure(!member.open && member.books.trials() == 0, "only an unused node changes its size");
  member.books = Node(std::move(capacity));
}

void Cluster::set_open(NodeId node, bool open) {
  nodes_[node.index()].open = open;
  on_change(node, !open);
}

void Cluster::set_share(NodeId node, std::int64_t workers) {
  nodes_[node.index()].books.set_share(workers);
  on_change(node, true);
}

void Cluster::block_device(NodeId node, std::size_t device, bool blocked) {
  Node& books = nodes_[node.index()].books;
  if (books.is_blocked(device) == blocked) return;
  books.block(device, blocked);
  on_change(node, blocked);
}

void Cluster::on_change(NodeId node, bool shrinks) {
  if (shrinks && reservation_ && reservation_->rests.contains(node)) cancel_reservation();
  unreservable_.clear();
  reconsider(node);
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

Placement Cluster::place_some(ShapeId id) {
  const Shape& needs = shape(id);
  Placement placement;
  while (std::ssize(placement) < needs.workers) {
    const auto node = find_room(id);
    if (!node) break;
    Node& books = nodes_[node->index()].books;
    Grant& grant = placement.emplace_back(Grant{.node = *node, .shape = id, .devices = {}});
    if (Node* rest = restriction(id, *node)) {
      grant.devices = books.shared_with(*rest).choose(needs);
      grant.reservation = reservations_made_;
      rest->take(needs, grant.devices);
    } else {
      grant.devices = books.choose(needs);
    }
    books.take(needs, grant.devices);
    drop_if_full(*node);
  }
  return placement;
}

void Cluster::release(const Grant& grant) {
  const Shape& needs = shapes_[grant.shape.index()];
  nodes_[grant.node.index()].books.give_back(needs, grant.devices);
  if (reservation_ && grant.reservation == reservations_made_) {
    reservation_->rests.at(grant.node).give_back(needs, grant.devices);
  }
  reconsider(grant.node);
}

bool Cluster::reserve(ShapeId id) {
  if (reservation_ && reservation_->shape == id) return true;
  if (unreservable_.contains(id)) return false;
  const Shape& needs = shape(id);
  std::map<NodeId, Node> rests;
  for (std::int64_t left = needs.workers; left > 0;) {
    std::optional<NodeId> quietest;
    for (NodeId at; at.index() < nodes_.size(); ++at.value) {
      const bool quieter = !quietest || node(at).trials() < node(*quietest).trials();
      if (is_open(at) && quieter && !rests.contains(at) && node(at).emptied().fits(needs))
        quietest = at;
    }
    if (!quietest) {
      unreservable_.insert(id);
      return false;
    }
    Node& rest = rests.emplace(*quietest, node(*quietest).emptied()).first->second;
    rest.take(needs, node(*quietest).soonest_free(needs));
    for (--left; left > 0 && rest.fits(needs); --left) rest.take(needs, rest.choose(needs));
  }
  cancel_reservation();
  ++reservations_made_;
  reservation_ = Reservation{id, std::move(rests)};
  return true;
}

void Cluster::cancel_reservation() {
  if (!reservation_) return;
  for (const auto& [node, rest] : reservation_->rests) reconsider(node);
  reservation_.reset();
}

std::optional<NodeId> Cluster::find_room(ShapeId shape) {
  const Shape& needs = shapes_[shape.index()];
  NodeSet& candidates = may_fit_[shape.index()];
  while (const auto node = candidates.first()) {
    const Member& member = nodes_[node->index()];
    if (member.open && member.books.fits(needs)) {
      const Node* rest = restriction(shape, *node);
      if (rest == nullptr || member.books.shared_with(*rest).fits(needs)) return node;
    }
    candidates.erase(*node);
  }
  return std::nullopt;
}

Node* Cluster::restriction(ShapeId shape, NodeId node) {
  if (!reservation_ || reservation_->shape == shape) return nullptr;
  const auto rest = reservation_->rests.find(node);
  return rest != reservation_->rests.end() ? &rest->second : nullptr;
}

void Cluster::reconsider(NodeId node) {
  for (NodeSet& nodes : may_fit_) nodes.insert(node);
}

// Spares every shape the visit in which it would find that out.
void Cluster::drop_if_full(NodeId node) {
  if (nodes_[node.index()].books.fits(smallest_)) return;
  for (NodeSet& nodes : may_fit_) nodes.erase(node);
}

}  // namespace winnow::schedule
