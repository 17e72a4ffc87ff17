// Asks for nodes and gives them back: it reconnects to hosts, carries out the scaling policy for
// each elastic pool, and backs off from what keeps failing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/fleet.h"
#include "driver/node_times.h"
#include "driver/ports.h"
#include "schedule/scaling.h"

namespace winnow::driver {

class Provisioner {
 public:
  Provisioner(const config::Sweep& sweep, Fleet& fleet, const Ports& ports);

  void on_ready(NodeId node, Seconds now);
  /// A trial has started on it.
  void on_used(NodeId node);
  /// A grant on it was released, or it is leaving.
  void on_freed(NodeId node, Seconds now);
  /// The node is not released for being idle before that time.
  void keep_until(NodeId node, Seconds time) { slots_[node.index()].kept_until = time; }
  /// Leaves the node absent. `told` says that the user has just heard of it.
  void on_gone(NodeId node, const std::string& why, bool told, Seconds now);
  /// Gives back a node that is of no use as it is, which counts as a failure of its pool.
  void reject(NodeId node, const std::string& why, Seconds now);

  void reconnect(Seconds now);
  /// Call only when all that could be placed has been.
  void scale(schedule::Demand demand, bool work_remains, Seconds now);
  /// In place of `scale`, which is due again then.
  void wait(Seconds until) { scale_at_ = until; }
  /// When `reconnect` or `scale` has something to do.
  [[nodiscard]] Seconds reconnect_due() const { return reconnect_at_.first(); }
  [[nodiscard]] Seconds scale_due() const { return scale_at_; }

  /// If the nodes that could hold these shapes have all failed for too long, says why they did.
  [[nodiscard]] std::optional<std::string> dead_end(const schedule::Demand& demand) const;
  /// A line for each elastic pool whose requests fail.
  [[nodiscard]] std::vector<std::string> troubles() const;

 private:
  struct Failures {
    std::int64_t count = 0;  // in a row
    Seconds last_at = 0;
    Seconds patient_until = 0;
    bool hopeless = false;
    std::string why;
  };

  struct Stock {
    std::size_t pool = 0;
    schedule::Elasticity limits{};
    schedule::Capacity capacity{};
    std::vector<std::int64_t> room{};         // by shape
    std::map<std::int64_t, NodeId> coming{};  // pending or starting, by age
    std::set<NodeId> vacant{};
    std::map<NodeId, Seconds> idle{};
    Failures failures{};
    Seconds ask_at = 0;
    Seconds told_at = -kNever;
    std::int64_t shunned = 0;
    Seconds shun_until = 0;
  };

  struct Slot {
    std::int64_t turn = 0;
    Seconds asked_at = 0;
    bool used = false;
    std::string rejection;
    Seconds kept_until = 0;
  };

  void on_host_gone(NodeId node, const std::string& why, bool has_worked, bool told, Seconds now);
  void on_request_failed(Stock& stock, const Slot& slot, const std::string& why, Seconds now);
  void request(Stock& stock, Seconds now);
  void cancel(Stock& stock, Seconds now);
  void release(NodeId node, Seconds now);
  void release_idle(Stock& stock, const schedule::Demand& demand, bool work_remains, Seconds now);
  [[nodiscard]] schedule::Supply supply_of(const Stock& stock, Seconds now) const;
  [[nodiscard]] bool is_hopeless(const Stock& stock) const;
  [[nodiscard]] std::int64_t count_usable(config::HostRef seat, std::optional<NodeId> host) const;
  Stock& stock_of(NodeId node) { return stocks_.at(fleet_.member(node).seat.pool); }

  const config::Sweep& sweep_;
  Fleet& fleet_;
  const Ports& ports_;
  std::map<std::size_t, Stock> stocks_;  // by pool
  std::vector<Slot> slots_;              // by node
  std::map<NodeId, Failures> failing_hosts_;
  NodeTimes reconnect_at_;
  std::set<NodeId> cancelling_;
  std::set<NodeId> emptied_;  // leaving, or set aside
  std::int64_t turns_ = 0;
  Seconds scale_at_ = kNever;
};

}  // namespace winnow::driver
