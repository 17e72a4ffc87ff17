// Asks for nodes and gives them back: it reconnects to hosts, carries out the scaling policy for
// each elastic pool, and backs off from what keeps failing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/due_times.h"
#include "driver/fleet.h"
#include "driver/ports.h"
#include "schedule/scaling.h"

namespace winnow::driver {

class Provisioner {
 public:
  Provisioner(const config::Sweep& sweep, Fleet& fleet, const Ports& ports);

  /// Call this after the fleet has taken an edit.
  void on_edit(Seconds now);
  void on_ready(NodeId node, Seconds now);
  /// Says that a trial has started on it.
  void on_used(NodeId node);
  /// Says that a grant on it was released, or it is leaving.
  void on_freed(NodeId node, Seconds now);
  /// The node is not released for being idle before that time.
  void keep_until(NodeId node, Seconds time) { requests_[node.index()].kept_until = time; }
  /// Leaves the node absent. `was_reported` says that the user has just heard of it.
  void on_gone(NodeId node, const std::string& why, bool was_reported, Seconds now);
  /// Gives back a node that is of no use as it is, which counts as a failure of its pool.
  void reject(NodeId node, const std::string& why, Seconds now);

  void reconnect(Seconds now);
  /// Call it only when all that could be placed has been.
  void scale(schedule::Demand demand, bool work_remains, Seconds now);
  /// Keeps trying the host until then, since it may hold trials.
  void await_host(NodeId node, Seconds until);
  /// Puts off `scale` until then.
  void wait(Seconds until) { scale_at_ = until; }
  [[nodiscard]] Seconds reconnect_due() const { return reconnect_at_.first(); }
  [[nodiscard]] Seconds scale_due() const { return scale_at_; }

  /// If the nodes that could hold these shapes have all failed for too long, says why they did.
  [[nodiscard]] std::optional<ExitStatus> find_dead_end(const schedule::Demand& demand) const;
  /// Adds a wait for each elastic pool whose requests fail.
  void add_waits(std::vector<Wait>& waits) const;
  /// Throws std::logic_error unless each pool's lists agree with its nodes' phases.
  void check_invariants() const;

 private:
  struct Failures {
    std::int64_t count = 0;  // It counts those in a row.
    Seconds last_at = 0;
    Seconds retry_until = 0;
    bool is_exhausted = false;
    std::string why;
  };

  struct PoolState {
    std::size_t pool = 0;
    schedule::ScalingLimits limits{};
    schedule::Capacity capacity{};
    std::vector<std::int64_t> room{};          // An empty node holds this many of each shape.
    std::map<std::int64_t, NodeId> awaited{};  // These are pending or starting, oldest first.
    std::set<NodeId> unused_ids{};
    std::map<NodeId, Seconds> idle{};
    Failures failures{};
    Seconds ask_at = 0;
    Seconds reported_at = -kNever;
    std::int64_t avoided = 0;
    Seconds avoid_until = 0;
  };

  struct NodeRequest {
    std::int64_t turn = 0;
    Seconds asked_at = 0;
    bool used = false;
    std::string rejection;
    Seconds kept_until = 0;
  };

  void take_pools();
  void on_host_gone(NodeId node, const std::string& why, bool has_worked, bool was_reported,
                    Seconds now);
  void on_request_failed(PoolState& state, const NodeRequest& asked, const std::string& why,
                         Seconds now);
  void request(PoolState& state, Seconds now);
  void cancel(PoolState& state, Seconds now);
  void release(NodeId node, Seconds now);
  void release_idle(PoolState& state, const schedule::Demand& demand, bool work_remains,
                    Seconds now);
  [[nodiscard]] schedule::Supply supply_of(const PoolState& state, Seconds now) const;
  [[nodiscard]] bool is_exhausted(const PoolState& state) const;
  [[nodiscard]] std::int64_t count_usable(config::HostRef host_ref,
                                          std::optional<NodeId> host) const;
  PoolState& pool_state_of(NodeId node) { return pools_.at(fleet_.member(node).host_ref.pool); }

  const config::Sweep& sweep_;
  Fleet& fleet_;
  const Ports& ports_;
  std::map<std::size_t, PoolState> pools_;  // They go by pool.
  std::vector<NodeRequest> requests_;       // They go by node.
  std::map<NodeId, Failures> failing_hosts_;
  DueTimes<NodeId> reconnect_at_;
  std::set<NodeId> cancelling_;
  std::set<NodeId> emptied_;  // These are leaving, and have no trial left.
  std::int64_t turns_ = 0;
  Seconds scale_at_ = kNever;
};

}  // namespace winnow::driver
