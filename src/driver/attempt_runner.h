// Starts attempts, takes their workers' messages, and stops them. An attempt is launched only after
// its start is committed.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "driver/admission.h"
#include "driver/early_stops.h"
#include "driver/results.h"
#include "driver/send_ahead.h"

namespace winnow::driver {

class AttemptRunner {
 public:
  using When = protocol::Stop::When;

  AttemptRunner(DriverState& state, Admission& admission, Results& results, const Start& start)
      : state_(state),
        admission_(admission),
        results_(results),
        launch_spec_(state.sweep, state.fleet, state.project_use.overwrites(), start.directory),
        send_ahead_(state, admission, launch_spec_, start) {}

  /// Starts the pick, once its nodes have granted any claims. It fails if it has no placement.
  void start(Pick pick);
  void on_claim_answered(Claims::Answered claim);
  /// Takes over an attempt that a node has held, if its trial is still waiting for another. Returns
  /// false if the attempt is not wanted. Throws what the store does, having changed nothing.
  bool adopt(NodeId node, const protocol::HeldAttempt& held);
  void on_edit() { launch_spec_.on_edit(); }
  SendAhead& send_ahead() { return send_ahead_; }
  [[nodiscard]] const SendAhead& send_ahead() const { return send_ahead_; }
  /// Commits the write batch, and launches what that has recorded. Throws what the store does.
  void commit();
  void pause_trials() { early_stops_.pause_trials(); }

  void on(NodeId node, const protocol::Placed& placed);
  void on(NodeId node, const protocol::Reported& reported);
  void on(NodeId node, const protocol::Returning& returning);
  void on(NodeId node, protocol::Ended ended);

  /// Tells its workers to stop. One that was not launched yet ends here and now.
  void interrupt(Attempt& attempt, When when);
  /// Notes that the time limit or a walltime, which began at `since`, is about to stop it.
  void note_limit(Attempt& attempt, Seconds since) const;
  /// Takes back the ends of workers that a signal to such a node may have caused. If any attempt
  /// had ended, the notice is given with their count.
  void revoke_ends(const std::function<bool(NodeId)>& was_signalled, Notice notice);
  /// Stops what ran on a node that is gone. Its workers there stay on record until `mark_lost`.
  void on_node_lost(NodeId node, const std::string& why, bool was_expected);
  /// Ends the workers of a lost node, which are certainly gone, or will be before another run
  /// starts.
  void mark_lost(NodeId node);
  /// Call this between those two, if the engine gives that as the cause.
  void on_node_out_of_memory(NodeId node);
  /// Carries out the shutdown's phase.
  void shut_down();

  [[nodiscard]] std::vector<std::shared_ptr<Attempt>> on_node(NodeId node) const;
  /// Returns when a shutdown next gives up on an attempt.
  [[nodiscard]] Seconds due() const;

 private:
  void begin(Pick pick, std::optional<std::int64_t> master_port);
  void begin_successor(const std::shared_ptr<Attempt>& successor, std::optional<std::string> loss);
  void occupy(Attempt& attempt);
  void note_neighbours(Attempt& attempt);
  Attempt* find(NodeId node, WorkerId worker);
  void stop_workers(const Attempt& attempt, When when);
  void abandon(Attempt& attempt);
  void end_unheard(Attempt& attempt, protocol::Ended ended);
  void end_worker(Attempt& attempt, protocol::Ended ended);
  void report_folders(const Attempt& attempt);
  [[nodiscard]] bool is_launched(const Attempt& attempt) const {
    return state_.trials.find<Running>(attempt.id.trial) != nullptr;
  }
  [[nodiscard]] Seconds overdue_at(const Attempt& attempt) const;

  DriverState& state_;
  Admission& admission_;
  Results& results_;
  LaunchSpec launch_spec_;
  SendAhead send_ahead_;
  EarlyStops early_stops_{state_, admission_,
                          [this](Attempt& attempt, When when) { interrupt(attempt, when); }};
  /// Until then, an attempt may be running on although one of its workers has ended in doubt.
  Seconds partial_ends_in_doubt_until_ = -kNever;
  std::set<TrialId> reporting_;  // These may have readings to add to the next commit.
  /// These nodes may forget these attempts once their ends are committed.
  std::vector<std::pair<NodeId, AttemptId>> to_forget_;
};

}  // namespace winnow::driver
