// Runs one sweep, as a state machine. It reads no clock and makes no system call: events and the
// time come in, and effects go out through the ports. So the same code runs under a simulator.
//
// A handler updates the state that its event is about, and may tell nodes to stop. It never
// reads or writes rows. After any of them, call `advance`, which admits trials, commits, launches
// and asks for nodes for all of them at once.
#pragma once

#include <optional>

#include "driver/status_builder.h"
#include "model/stop_request.h"

namespace winnow::driver {

/// This is what the store has made of an edit to a running sweep.
struct Edit {
  ResumeState resume_state;
  std::vector<PastConfig> history;
  bool reranks = false;
  std::optional<Seconds> new_run_at{};  // The store has begun another run then.
};

class Driver {
 public:
  /// The sweep and the ports must outlive it. Unless there is nothing to run, all of
  /// `config::fixed_hosts` must have been requested.
  Driver(const config::Sweep& sweep, const Start& start, Ports ports);

  void on_event(NodeId node, protocol::NodeEvent event, Seconds now);
  void on_request(const StopRequest& request);
  /// Commits all, and returns the trials that an edit must leave alone. Throws StoreLocked, or
  /// InputError if the run is ending.
  std::set<TrialId> prepare_edit(Seconds now);
  /// Call this right after `prepare_edit`, once the sweep and the store have the edit. No job of
  /// the executor's may be under way.
  void on_edit(Edit edit);
  /// Starts no more trials, and interrupts those that run.
  void stop(const ExitStatus& status);
  /// Ends the wait for interrupted trials: first by killing them, then by leaving them to die.
  void escalate();
  /// Returns when to call it again if nothing else happens.
  Seconds advance(Seconds now);

  /// Returns nothing until the run is over. The nodes that it then has are the caller's to release.
  [[nodiscard]] const std::optional<ExitStatus>& exit_status() const { return exit_status_; }
  /// Returns whether the user or the time limit allows no more waiting.
  [[nodiscard]] bool must_leave() const { return state_.shutdown.phase() == ShutdownPhase::kLeave; }
  [[nodiscard]] Progress progress(Seconds now) const { return status_.progress(now); }
  /// Returns whether a trial has started, or nothing but a long wait keeps one from that.
  [[nodiscard]] bool is_under_way(Seconds now) const;
  [[nodiscard]] const Fleet& fleet() const { return state_.fleet; }
  /// Returns whether it keeps trials back although they might fit: after failures, while a log is
  /// read, or while a result that would end the sweep is in doubt.
  [[nodiscard]] bool is_delaying(Seconds now) const;

  /// Recomputes every cached count, and throws std::logic_error if one is wrong.
  void check_invariants() const;

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Attempt>> attempts_that_go_on() const;
  void check_limits();
  bool use_store();
  bool start_trials();
  void cancel(TrialId trial);
  [[nodiscard]] bool may_clear_a_node() const;
  [[nodiscard]] Seconds pending_nodes_awaited_until() const {
    return results_.health().last_failure_at() + kTimeToGetReady;
  }
  void tell_events();
  void conclude();
  [[nodiscard]] ExitStatus final_status() const;
  [[nodiscard]] Seconds due() const;

  DriverState state_;
  Admission admission_;
  Results results_;
  AttemptRunner runner_;
  Nodes nodes_;
  StatusBuilder status_;
  Seconds time_spent_before_;
  Seconds recorded_run_started_at_;
  bool has_started_any_ = false;
  search::Method method_;  // The user was last told of this sampler.
  Seconds time_recorded_at_;
  std::optional<ExitStatus> exit_status_;
};

}  // namespace winnow::driver
