// The cluster places shapes on nodes. It does no I/O and reads no clock.
//
// Each shape has the set of nodes on which it may fit. A node leaves that set when it is found too
// full, and returns when something on it is released, so a placement never walks over full nodes
// and costs the same on a cluster of any size. The lowest node wins, which packs trials together.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/ids.h"
#include "schedule/node.h"
#include "schedule/node_set.h"

namespace winnow::schedule {

/// A grant is the resources that one worker holds.
struct Grant {
  NodeId node;
  ShapeId shape;
  Devices devices;
  std::int64_t reservation = 0;  // It was placed beside this reservation, unless this is 0.
};

/// A placement has a grant for each of a trial's workers, by rank. A node's grants are adjacent.
using Placement = std::vector<Grant>;

class Cluster {
 public:
  /// Equal shapes get the same id.
  ShapeId add_shape(const Shape& shape);
  NodeId add_node(Capacity capacity);
  /// The node must be closed and have no grants.
  void set_capacity(NodeId node, Capacity capacity);
  void resize(NodeId node, Capacity capacity);
  /// A closed node gets no new trials.
  void set_open(NodeId node, bool open);
  void set_share(NodeId node, std::int64_t workers);
  void block_device(NodeId node, std::size_t device, bool blocked);
  void set_packing(NodeId node, std::size_t device, Packing packing);
  void set_held_by_others(NodeId node, std::size_t device, Bytes size);
  void set_crowd_limits(NodeId node, CrowdLimits limits);

  /// Returns how many of a trial's workers could start now.
  [[nodiscard]] std::int64_t room(ShapeId id);
  [[nodiscard]] bool has_room(ShapeId id) { return room(id) == shape(id).workers; }
  /// Places all of a trial's workers or none, so that two trials never deadlock on half of each.
  [[nodiscard]] Placement place(ShapeId id);
  /// Places workers that are on these devices already, all or none.
  [[nodiscard]] Placement place_on(NodeId node, ShapeId id, const std::vector<Devices>& devices);
  void release(const Grant& grant);

  /// Reserves a whole placement for a shape that has no room now, replacing any other reservation.
  /// Other shapes may then take only what it will not need, so it fits at the latest when the
  /// trials that run now have ended. Placing the shape ends the reservation. Returns false, and
  /// changes nothing, if the open nodes could not hold the shape.
  bool reserve(ShapeId id);
  void cancel_reservation();

  [[nodiscard]] const Shape& shape(ShapeId id) const { return shapes_[id.index()]; }
  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id.index()].resources; }
  [[nodiscard]] bool is_open(NodeId id) const { return nodes_[id.index()].open; }
  [[nodiscard]] std::size_t shape_count() const { return shapes_.size(); }

 private:
  struct Entry {
    bool open = true;
    Node resources;
  };
  struct Reservation {
    ShapeId shape;
    // A remainder is an empty node, less the reserved placement and what was placed beside it.
    std::map<NodeId, Node> remainders;
  };

  std::optional<NodeId> find_room(ShapeId shape);
  Placement place_some(ShapeId id);
  /// Returns what the reservation leaves of the node, or null if the shape is not restricted there.
  Node* remainder_for(ShapeId shape, NodeId node);
  void on_change(NodeId node, bool shrinks);
  void mark_may_fit(NodeId node);
  void drop_if_full(NodeId node);

  std::deque<Shape> shapes_;
  std::vector<NodeSet> may_fit_;  // Each shape's set has at least the nodes on which it fits.
  Shape smallest_;                // Every shape needs at least this much.
  std::vector<Entry> nodes_;
  std::optional<Reservation> reservation_;
  std::int64_t reservations_made_ = 0;  // This is also the number of the current reservation.
  std::set<ShapeId> unreservable_;      // This is cleared whenever a node changes.
};

}  // namespace winnow::schedule
