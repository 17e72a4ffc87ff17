// Runs one sweep, as a state machine. It reads no clock and makes no system call: events and the
// time come in, and effects go out through the ports. So the same code runs under a simulator.
//
// Handlers only take note. After any of them, call `advance`, which does what has become due for
// all of them at once. An attempt is launched only after its start is committed.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/admission.h"
#include "driver/backoff.h"
#include "driver/blame.h"
#include "driver/claims.h"
#include "driver/launch_spec.h"
#include "driver/ports.h"
#include "driver/provisioner.h"
#include "driver/scoreboard.h"
#include "driver/status_board.h"
#include "driver/stop_rules.h"
#include "driver/tally.h"
#include "driver/write_batch.h"
#include "model/stop_request.h"
#include "protocol/node_events.h"

namespace winnow::driver {

/// Somewhere that an earlier run's trials may still be alive.
struct EarlierLease {
  std::string lock;  // they are gone once a host is ready that names it; empty for none
  Seconds lease_expires_at = 0;
};

struct Start {
  ResumeState resume_state;
  std::string directory;  // absolute
  std::string trials_lock;
  Seconds time = 0;  // of the invocation, from which its limits count
  std::vector<EarlierLease> earlier_leases{};
  std::vector<PastConfig> history{};  // for an adaptive search and for early stopping
};

class Driver {
 public:
  /// The sweep and the ports must outlive it. Unless there is nothing to run, all of
  /// `config::fixed_hosts` must have been requested.
  Driver(const config::Sweep& sweep, const Start& start, Ports ports);

  void on_event(NodeId node, protocol::NodeEvent event, Seconds now);
  void on_request(const StopRequest& request);
  /// Starts no more trials, and interrupts those that run.
  void stop(ExitStatus verdict);
  /// Ends the wait for interrupted trials: first by killing them, then by leaving them to die.
  void hurry();

  /// Returns when to call it again if nothing else happens.
  Seconds advance(Seconds now);
  /// Set once the run is over. The nodes that it still has are the caller's to release.
  [[nodiscard]] const std::optional<ExitStatus>& verdict() const { return verdict_; }
  /// The user or the time limit allows no more waiting.
  [[nodiscard]] bool must_leave() const { return urgency_ == Urgency::kLeave; }
  [[nodiscard]] Progress progress(Seconds now) const;
  /// Whether it is keeping trials back although they might fit: after failures, or while a result
  /// that would end the sweep is in doubt.
  [[nodiscard]] bool is_delaying(Seconds now) const;

 private:
  enum class Urgency : std::uint8_t { kNone, kDrain, kTerminate, kKill, kLeave };

  using When = protocol::Stop::When;

  /// An attempt whose end is recorded, and has yet to count toward the leader, the target and the
  /// limits on failures.
  struct RecentEnd {
    Attempt attempt;
    std::int64_t rank = 0;  // This worker's end explains the attempt's.
    Judgement judgement;
    Conclusion conclusion;
    Seconds due = 0;
  };

  // driver.cpp: the passes, and the starting of trials.
  void hold_back(bool held);
  bool work(Seconds now);
  bool admit(Seconds now);
  TrialId enrol(Candidate& candidate);
  void start(Pick pick, std::optional<std::int64_t> master_port, Seconds now);
  void reject(Candidate candidate, Seconds now);
  void settle(Claims::Settled claim, Seconds now);
  void cancel(TrialId trial, Seconds now);
  void commit(Seconds now);
  void record_time(Seconds now);
  void post_status(Seconds now);
  [[nodiscard]] Seconds next_due(Seconds now) const;
  [[nodiscard]] bool has_trials_to_start() const;
  [[nodiscard]] bool is_at_jobs_limit() const;

  // workers.cpp: what running attempts say, and their end.
  void on_message(NodeId node, protocol::NodeEvent message, Seconds now);
  void on(NodeId node, const protocol::Placed& placed, Seconds now);
  void on(NodeId node, const protocol::Reported& reported, Seconds now);
  void show(const protocol::MetricExample& sighted);
  void warn(const protocol::Warning& warning);
  Attempt* find(NodeId node, WorkerId worker);
  void stop_workers(const Attempt& attempt, When when);
  void interrupt(Attempt& attempt, When when, Seconds now);
  void abandon(Attempt& attempt, Seconds now);
  void end_worker(Attempt& attempt, protocol::Ended ended, Seconds now);
  void end_attempt(Attempt& attempt, Seconds now);
  bool assign_blame(const Attempt& attempt, std::int64_t rank, const AttemptEnded& result);
  void release(const schedule::Grant& grant, Seconds now);

  // results.cpp: what trials say of their configurations.
  void judge_report(Attempt& attempt, const protocol::Reading& reading);
  void stop_pruned(ConfigId config, TrialId judged, Seconds now);
  Conclusion note_result(ConfigId config, const Table& params, TrialResult result);
  void apply_reprieves();
  /// Adds a completed attempt to the precedent. False if that shows its configuration not to count.
  bool learn_from(const Attempt& attempt);
  void withdraw(const Unvalidated& one);
  void tell_of_method();

  // recent_ends.cpp: ends that a signal to the whole job may have caused.
  void await_confirmation(RecentEnd end, Seconds now);
  void confirm(RecentEnd& end);
  void confirm_due(Seconds now);
  void confirm_now(TrialId trial);
  /// Revokes the ends in doubt of the attempts that had a worker on such a node. The user is
  /// told that they "ended just before" the `event`.
  void revoke_ends(const std::function<bool(NodeId)>& was_signalled, std::string_view event,
                   Seconds now);
  void note_doubtful_end(Attempt& attempt, Worker& worker, Seconds now);
  [[nodiscard]] bool may_end_soon() const;

  // importing.cpp: what nodes say of the sweep's function.
  void on(NodeId node, const protocol::Imported& imported);
  void on_import_failed(NodeId node, const std::string& problem, Seconds now);
  void tell_of_failed_imports();

  // nodes.cpp: nodes that come and go.
  void on(NodeId node, protocol::Joined joined, Seconds now);
  void on(NodeId node, protocol::Ready ready, Seconds now);
  void on(NodeId node, const protocol::Gone& gone, Seconds now);
  void evict(NodeId node, const std::string& why, Seconds now);
  void write_off(NodeId node, Seconds now);
  [[nodiscard]] Seconds oldest_start_on(NodeId node) const;
  [[nodiscard]] std::set<TrialId> trials_on(NodeId node) const;
  void watch_nodes(Seconds now);
  bool is_evidence_coming(bool is_admitting, Seconds now);
  bool review_nodes(bool evidence_coming, Seconds now);
  void provision(Seconds now);
  [[nodiscard]] double startable() const;
  schedule::Demand demand();

  // ending.cpp: the end of the run.
  void halt(ExitStatus verdict, Urgency urgency);
  void fail_store(const StoreError& error);
  bool disk_is_full();
  static void note_limit(Attempt& attempt, Seconds since, Seconds now);
  void stop_attempts(Seconds now);
  [[nodiscard]] Seconds overdue_at(const Attempt& attempt) const;
  void abandon_overdue(Seconds now);
  void tell_of_folders(const Attempt& attempt);
  void conclude(Seconds now);
  [[nodiscard]] ExitStatus final_verdict(Seconds now) const;

  const config::Sweep& sweep_;
  Ports ports_;
  std::string trials_lock_;
  Seconds started_at_;
  Fleet fleet_;
  Provisioner provisioner_;
  Admission admission_;
  Claims claims_;
  LaunchSpec launch_spec_;
  WriteBatch batch_;
  StopRules rules_;
  Seconds witness_awaited_until_ = kNever;
  Blame blame_{[this](NodeId node) { return oldest_start_on(node); }};
  Scoreboard scoreboard_;
  search::Method method_;  // that the user was last told of
  Tally tally_;
  StatusBoard board_;

  AdmissionBackoff backoff_;
  Precedent precedent_;
  std::vector<Unvalidated> unvalidated_;
  std::int64_t completed_outside_;

  std::map<TrialId, Attempt> attempts_;
  std::list<RecentEnd> recent_ends_;
  std::set<TrialId> partly_ended_;  // These run on, though a worker of theirs has ended in doubt.
  std::vector<protocol::Launch> unlaunched_;
  std::set<TrialId> reporting_;  // have readings to drain
  std::set<TrialId> to_cancel_;
  NodeTimes evict_at_;
  NodeTimes lease_expires_at_;  // of lost nodes that still have workers on the books
  std::vector<EarlierLease> earlier_leases_;
  std::int64_t held_trials_ = 0;  // until those have ended
  Seconds time_recorded_at_;
  Seconds advanced_at_ = 0;
  int warnings_ = 0;
  std::set<std::string> node_warnings_;
  /// For each metric, this has the highest kind of line that was shown, and its settings.
  std::map<std::string, std::pair<LineKind, std::set<std::string>>> sighted_;
  std::set<NodeId> importers_;               // where the function's import has worked
  std::vector<std::string> failed_imports_;  // that the user is yet to hear of
  bool holding_back_ = false;
  bool has_had_node_ = false;

  std::optional<ExitStatus> halt_;
  Urgency urgency_ = Urgency::kNone;
  Urgency urgency_applied_ = Urgency::kNone;
  bool was_signalled_ = false;
  Seconds stopped_at_ = kNever;  // This is when the running attempts were last told to stop.
  bool store_failed_ = false;
  bool may_use_reserve_ = false;
  std::optional<ExitStatus> verdict_;
};

}  // namespace winnow::driver
