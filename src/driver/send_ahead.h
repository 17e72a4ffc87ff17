// Hides the round trip between a node and the driver from short trials.
//
// Once enough trials in a row have been short and have completed, each running one gets a
// successor: the next trial, committed and sent while the first still runs. The node begins it in
// the same grant, and says so in the first one's Ended. Any other end drops it, and leaves its
// trial queued. A successor that a lost node had is taken to have begun.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "driver/admission.h"
#include "driver/launch_spec.h"

namespace winnow::driver {

class SendAhead {
 public:
  SendAhead(DriverState& state, Admission& admission, LaunchSpec& launch_spec, const Start& start);

  /// Gives successors to the attempts that may have one. Throws what the store does.
  void prepare();
  /// Sends the successors that the commit has recorded. Call it after their predecessors' launches.
  void on_commit();
  void on_start(const Attempt& attempt);
  /// Returns the attempt's successor if that has begun. The caller must move it to Running.
  std::shared_ptr<Attempt> on_end(const protocol::Ended& ended);
  void on_judged(Outcome outcome, const protocol::Ended& ended);
  void on(const protocol::Recalled& recalled) { drop(recalled.after); }

  /// Asks for all successors back, and counts short trials from zero again.
  void recall_all();
  /// Does that if the run is ending, or a successor has waited for too long.
  void on_time();

  /// Returns the successor of an attempt, if its node may have that.
  [[nodiscard]] std::shared_ptr<Attempt> sent_after(AttemptId attempt) const;
  [[nodiscard]] Seconds due() const { return recall_at_.first(); }
  /// Throws std::logic_error unless each successor waits for a live attempt.
  void check_invariants() const;

 private:
  [[nodiscard]] bool is_active() const;
  void add(const Attempt& predecessor, Candidate candidate);
  void drop(AttemptId predecessor);
  void forget(AttemptId predecessor);

  DriverState& state_;
  Admission& admission_;
  LaunchSpec& launch_spec_;
  bool is_race_;
  std::int64_t short_trials_needed_;
  std::int64_t short_trials_ = 0;
  /// These attempts may get a successor. Their grants were made since the last recall, so
  /// they keep to today's limits.
  std::set<AttemptId> eligible_;
  // The keys of these three are the predecessors.
  std::map<AttemptId, std::shared_ptr<Attempt>> successors_;
  std::map<AttemptId, protocol::Launch> unsent_;
  DueTimes<AttemptId> recall_at_;  // It has those that have not been recalled yet.
};

}  // namespace winnow::driver
