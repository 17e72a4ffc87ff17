// Places shapes on nodes. No I/O and no clock.
//
// Each shape has the set of nodes on which it may fit. A node leaves that set when it is found too
// full, and returns when something on it is released, so a placement never walks over full nodes
// and costs the same on a cluster of any size. The lowest node wins, which packs trials together.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "schedule/node.h"
#include "schedule/node_set.h"

namespace winnow::schedule {

struct Grant {
  NodeId node;
  ShapeId shape;
  Devices devices;
  std::int64_t reservation = 0;  // the one it was placed beside; 0 for none
};

class Cluster {
 public:
  /// Equal shapes get the same id.
  ShapeId add_shape(const Shape& shape);
  NodeId add_node(Capacity capacity);
  /// A closed node gets no new trials.
  void set_open(NodeId node, bool open);
  void block_device(NodeId node, std::size_t device, bool blocked);

  [[nodiscard]] bool has_room(ShapeId shape) { return find_room(shape).has_value(); }
  [[nodiscard]] std::optional<Grant> place(ShapeId shape);
  void release(const Grant& grant);

  /// Sets a whole placement aside for a shape that has no room now, replacing any other
  /// reservation. Other shapes may then take only what it will not need, so it fits at the latest
  /// when the trials that run now have ended. Placing that shape ends the reservation. False, and
  /// nothing changes, if no open node could hold it.
  bool reserve(ShapeId shape);
  void cancel_reservation();

  [[nodiscard]] const Shape& shape(ShapeId id) const { return shapes_[id.index()]; }
  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id.index()].books; }
  [[nodiscard]] bool is_open(NodeId id) const { return nodes_[id.index()].open; }
  [[nodiscard]] std::size_t shape_count() const { return shapes_.size(); }

 private:
  struct Member {
    bool open = true;
    Node books;
  };
  struct Reservation {
    std::int64_t number;
    ShapeId shape;
    NodeId node;
    Node rest;  // the empty node, less the reserved placement and what was placed beside it since
  };

  std::optional<NodeId> find_room(ShapeId shape);
  /// The reservation, if it restricts this shape on this node.
  Reservation* restriction(ShapeId shape, NodeId node);
  void reconsider(NodeId node);
  void drop_if_full(NodeId node);

  std::deque<Shape> shapes_;
  std::vector<NodeSet> may_fit_;  // by shape; holds at least the nodes on which it does fit
  Shape smallest_;                // what every shape needs at least
  std::vector<Member> nodes_;
  std::optional<Reservation> reservation_;
  std::int64_t reservations_made_ = 0;
};

}  // namespace winnow::schedule
