#include "schedule/cluster.h"

#include <algorithm>

namespace winnow::schedule {

ShapeId Cluster::add_shape(const Shape& shape) {
  const auto known = std::ranges::find(shapes_, shape);
  const ShapeId id{known - shapes_.begin()};
  if (known != shapes_.end()) return id;
  smallest_.cpus = shapes_.empty() ? shape.cpus : std::min(smallest_.cpus, shape.cpus);
  smallest_.memory = shapes_.empty() ? shape.memory : std::min(smallest_.memory, shape.memory);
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
  reconsider(id);
  return id;
}

void Cluster::set_open(NodeId node, bool open) {
  nodes_[node.index()].open = open;
  if (reservation_ && reservation_->node == node) cancel_reservation();
  reconsider(node);
}

void Cluster::block_device(NodeId node, std::size_t device, bool blocked) {
  Node& books = nodes_[node.index()].books;
  if (books.is_blocked(device) == blocked) return;
  books.block(device, blocked);
  if (blocked && reservation_ && reservation_->node == node) cancel_reservation();
  reconsider(node);
}

std::optional<Grant> Cluster::place(ShapeId shape) {
  const auto node = find_room(shape);
  if (!node) return std::nullopt;
  const Shape& needs = shapes_[shape.index()];
  Node& books = nodes_[node->index()].books;
  Grant grant{.node = *node, .shape = shape, .devices = {}};
  if (Reservation* reservation = restriction(shape, *node)) {
    grant.devices = books.shared_with(reservation->rest).choose(needs);
    grant.reservation = reservation->number;
    reservation->rest.take(needs, grant.devices);
  } else {
    grant.devices = books.choose(needs);
  }
  books.take(needs, grant.devices);
  if (reservation_ && reservation_->shape == shape) cancel_reservation();
  drop_if_full(*node);
  return grant;
}

void Cluster::release(const Grant& grant) {
  const Shape& needs = shapes_[grant.shape.index()];
  nodes_[grant.node.index()].books.give_back(needs, grant.devices);
  if (reservation_ && reservation_->number == grant.reservation) {
    reservation_->rest.give_back(needs, grant.devices);
  }
  reconsider(grant.node);
}

bool Cluster::reserve(ShapeId shape) {
  if (reservation_ && reservation_->shape == shape) return true;
  const Shape& needs = shapes_[shape.index()];
  std::optional<NodeId> quietest;
  for (NodeId id; id.index() < nodes_.size(); ++id.value) {
    const bool quieter = !quietest || node(id).trials() < node(*quietest).trials();
    if (is_open(id) && quieter && node(id).emptied().fits(needs)) quietest = id;
  }
  if (!quietest) return false;
  cancel_reservation();
  Node rest = node(*quietest).emptied();
  rest.take(needs, node(*quietest).soonest_free(needs));
  reservation_ = Reservation{++reservations_made_, shape, *quietest, std::move(rest)};
  return true;
}

void Cluster::cancel_reservation() {
  if (reservation_) reconsider(reservation_->node);
  reservation_.reset();
}

std::optional<NodeId> Cluster::find_room(ShapeId shape) {
  const Shape& needs = shapes_[shape.index()];
  NodeSet& candidates = may_fit_[shape.index()];
  while (const auto node = candidates.first()) {
    const Member& member = nodes_[node->index()];
    if (member.open && member.books.fits(needs)) {
      const Reservation* reservation = restriction(shape, *node);
      if (reservation == nullptr || member.books.shared_with(reservation->rest).fits(needs)) {
        return node;
      }
    }
    candidates.erase(*node);
  }
  return std::nullopt;
}

Cluster::Reservation* Cluster::restriction(ShapeId shape, NodeId node) {
  const bool applies = reservation_ && reservation_->node == node && reservation_->shape != shape;
  return applies ? &*reservation_ : nullptr;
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
