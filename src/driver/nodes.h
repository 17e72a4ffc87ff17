// What the driver does as nodes come, leave, fail and are lost, and which of them it asks for.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/attempt_runner.h"

namespace winnow::driver {

class Nodes {
 public:
  Nodes(DriverState& state, Admission& admission, AttemptRunner& runner, Results& results,
        const Start& start);

  void on(NodeId node, protocol::Pending pending);
  void on(NodeId node, protocol::Joined joined);
  void on(NodeId node, protocol::Ready ready);
  void on(NodeId node, protocol::Conditions conditions);
  void on(NodeId node, const protocol::GpuLoad& load);
  void on(NodeId node, const protocol::ClaimAnswer& answer);
  void on(NodeId node, const protocol::Imported& imported);
  void on(NodeId node, const protocol::Expires& expires);
  void on(NodeId node, const protocol::Leaving& leaving);
  void on(NodeId node, const protocol::Gone& gone);
  void on(NodeId node, const protocol::LeaseEnded& ended);

  /// Does what time alone brings about: evictions, the ends of leases, and reconnections.
  void on_time();
  /// Adopts the attempts that nodes have held, or has them killed. Call it before any trial starts,
  /// and when all ends are committed. Throws what the store does.
  void settle_held();
  /// Does what the nodes' health calls for. Returns whether that may let trials start, or end the
  /// run.
  bool apply_health();
  /// Asks for nodes and gives them back. Call it only when all that could be placed has been.
  void provision();
  /// Pauses or resumes the reports of all nodes.
  void set_backpressure(bool paused);

  [[nodiscard]] Seconds due() const;
  /// Counts the trials of earlier runs that hosts may be about to hand over, at most.
  [[nodiscard]] std::int64_t count_expected() const;
  [[nodiscard]] bool has_held() const { return !held_.empty(); }
  [[nodiscard]] bool has_had_any() const { return has_had_any_; }
  /// Returns until when the trials of each lost node may be alive.
  [[nodiscard]] const std::map<NodeId, Seconds>& leases() const { return lease_expires_at_.all(); }
  /// Returns until when the trials of earlier runs may be alive, or 0.
  [[nodiscard]] Seconds earlier_leases_expire_at() const;

 private:
  void evict(NodeId node, const std::string& why);
  void set_aside(NodeId node);
  void mark_lost(NodeId node);
  [[nodiscard]] bool awaits(const EarlierLease& lease) const;
  void on_import_failed(NodeId node, const std::string& problem);
  void report_failed_imports();

  DriverState& state_;
  Admission& admission_;
  AttemptRunner& runner_;
  Results& results_;
  protocol::Setup setup_;
  DueTimes<NodeId> evict_at_;
  DueTimes<NodeId> lease_expires_at_;  // Only a lost node that still has workers on record is here.
  std::vector<EarlierLease> earlier_leases_;
  /// These hosts may hold trials, and the first try to reach them is not over. Until it is, their
  /// trials do not start elsewhere.
  std::set<NodeId> awaited_holders_;
  std::map<NodeId, std::vector<protocol::HeldAttempt>> held_;
  std::set<NodeId> importers_;          // The function's import has worked on these.
  std::vector<Notice> failed_imports_;  // The user hears of these once an import has worked.
  bool has_backpressure_ = false;
  bool has_had_any_ = false;
};

/// A node that is starting is waited for this long before others are asked for.
constexpr Seconds kTimeToGetReady = 5;

}  // namespace winnow::driver
