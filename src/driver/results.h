// Makes the ends of trials count: for the search, the leader, the target and the limits on
// failures.
//
// A SIGTERM to the whole job may reach a trial before it reaches winnow, and the trial may answer
// it with exit 0 or with an error. So an end that could be such is recorded at once, and its slot
// used again, but it is revoked if the signal follows. What cannot be undone waits until then.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "driver/driver_state.h"
#include "driver/node_health.h"
#include "driver/stop_rules.h"

namespace winnow::driver {

/// An end stays in doubt for this long. It covers a gap of a second, and the way from a node.
constexpr Seconds kSignalGap = 1.5;

using WorkerTest = std::function<bool(const Worker&)>;

class Results {
 public:
  Results(DriverState& state, const ResumeState& resume_state);

  /// Throws what the store does.
  void on_edit(const ResumeState& resume_state, bool reranks);

  /// Judges and records an attempt whose workers have all ended.
  Outcome on_end(const std::shared_ptr<Attempt>& attempt);
  // These two settle a failure that may have been its node's fault.
  void make_failure_final(TrialId trial);
  void take_failure_back(TrialId trial);
  /// Ends a queued trial that has no attempt under way.
  void close(TrialClosed record, ConfigId config, const Table& params);

  void confirm_due(Seconds until);
  /// Confirms the trial's end at once, if that is in doubt and leaves it queued.
  void confirm_if_queued(TrialId trial);
  /// Queues the trials again whose ends are in doubt and that had such a worker. Returns how many.
  std::int64_t revoke(const WorkerTest& was_signalled);

  /// Returns when the next end is to be confirmed.
  [[nodiscard]] Seconds due() const;
  /// Returns whether an end that is in doubt would end the sweep.
  [[nodiscard]] bool may_end_soon() const;
  [[nodiscard]] const std::optional<Leader>& leader() const { return leader_; }
  [[nodiscard]] std::optional<Seconds> usual_duration() const { return usual_duration_; }
  StopRules& rules() { return rules_; }
  [[nodiscard]] const StopRules& rules() const { return rules_; }
  NodeHealth& health() { return health_; }
  [[nodiscard]] const NodeHealth& health() const { return health_; }

 private:
  void note_duration(const Attempt& attempt, Outcome outcome);
  void confirm(TrialId trial);
  bool report_to_health(const Unconfirmed& end);
  bool add_to_precedent(const Attempt& attempt);
  void withdraw(const Unvalidated& one);

  DriverState& state_;
  StopRules rules_;
  NodeHealth health_;
  std::map<TrialId, std::pair<ConfigId, Table>> withheld_;  // These failures are not settled.
  Precedent precedent_;
  std::vector<Unvalidated> unvalidated_;
  std::optional<Leader> leader_;
  ConfigId announced_;  // The last event of a new leader named this.
  std::optional<Seconds> usual_duration_;
  std::int64_t durations_ = 0;
};

}  // namespace winnow::driver
