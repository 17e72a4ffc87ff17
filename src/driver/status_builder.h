// Describes a driver's state as a Status, whenever that would differ from the last.
#pragma once

#include "driver/nodes.h"

namespace winnow::driver {

class StatusBuilder {
 public:
  StatusBuilder(DriverState& state, const Admission& admission, const Nodes& nodes,
                const Results& results)
      : state_(state), admission_(admission), nodes_(nodes), results_(results) {}

  /// Gives the observer a new status if one is due, and returns when the next may be. A change
  /// shows at once, unless changes come very fast.
  Seconds publish();
  /// The time left assumes that trials take as long as they have, and as many run at once as now.
  [[nodiscard]] Progress progress(Seconds now) const;

 private:
  /// Apart from the nodes, a status changes only with these.
  struct Inputs {
    Counts counts;
    std::optional<std::int64_t> new_trials;
    std::optional<ShapeId> next_shape;
    ShutdownPhase phase = ShutdownPhase::kNone;
    Seconds locked_since = 0;
    Seconds earlier_leases_expire_at = 0;
    Seconds next_start = 0;
    std::int64_t awaiting_retry = 0;
    std::int64_t unconfirmed = 0;
    std::int64_t excluded = 0;
    Admission::Awaited awaited = Admission::Awaited::kNothing;

    bool operator==(const Inputs&) const = default;
  };

  [[nodiscard]] Inputs read_inputs() const;
  [[nodiscard]] std::optional<NodeStatus> describe(NodeId node) const;
  [[nodiscard]] std::vector<Wait> find_waits() const;
  void add_leases(std::vector<Wait>& waits) const;
  void add_conditions(std::vector<Wait>& waits) const;
  void add_nodes(ShapeId shape, std::vector<Wait>& waits) const;
  [[nodiscard]] std::optional<Wait> wait_for_room(NodeId node, ShapeId shape) const;
  [[nodiscard]] std::optional<Wait> wait_for_node(NodeId node) const;

  DriverState& state_;
  const Admission& admission_;
  const Nodes& nodes_;
  const Results& results_;
  Inputs inputs_;
  Status status_;
  Seconds spent_until_ = 0;        // Each status takes time from an allowance.
  Seconds next_wait_at_ = kNever;  // A wait becomes worth printing then.
};

}  // namespace winnow::driver
