// Says when a sweep ends before its search does: by its time, its target, or too many failures.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "config/sweep.h"
#include "driver/exit_status.h"
#include "model/resume_state.h"

namespace winnow::driver {

class StopRules {
 public:
  StopRules(const config::Sweep& sweep, const ResumeState& resume_state, Seconds started_at);

  /// `resume_state` has the time that was spent before this run.
  void on_edit(const ResumeState& resume_state, Seconds started_at);
  void on_start(TrialId trial);
  void on_end(TrialId trial, Outcome outcome, State state);
  /// Takes back the loss of the trial's last attempt.
  void on_adopted(TrialId trial) { losses_.erase(trial); }
  /// Counts a failure. `on_end` does that by itself.
  void on_failure(TrialId trial);
  /// Takes the means of a configuration that has completed all its repeats.
  void on_result(TrialId trial, std::span<const double> objectives);

  /// Returns why to stop now, if there is a reason.
  [[nodiscard]] std::optional<ExitStatus> check(Seconds now) const;
  /// Returns whether this many more failures would be more than `max_failures`.
  [[nodiscard]] bool would_exceed(std::int64_t failures) const;
  [[nodiscard]] Seconds search_ends() const { return search_ends_; }

 private:
  void check_failures();
  void stop(ExitStatus status);

  const config::Sweep& sweep_;
  Seconds search_ends_ = kNever;
  std::optional<ExitStatus> status_;
  std::int64_t failures_;
  std::int64_t failures_in_a_row_ = 0;
  // "In a row" goes by the order of starting, since failures tend to end sooner than successes.
  std::int64_t started_ = 0;
  std::unordered_map<TrialId, std::int64_t> turn_of_open_;
  std::set<std::int64_t> failed_turns_;
  bool any_completed_ = false;
  // These are the first to start, since quick failures say nothing of slow trials that do well.
  std::set<TrialId> first_;
  std::int64_t first_failed_ = 0;
  std::map<TrialId, int> losses_;
};

/// Returns whether a run from this state could start a trial.
bool has_work(const config::Sweep& sweep, const ResumeState& resume_state);

}  // namespace winnow::driver
