// When a sweep ends before its search does: by time, by target, or by too many failures.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "config/sweep.h"
#include "model/trial_store.h"

namespace winnow::driver {

struct ExitStatus {
  int exit_code = 0;
  std::string why;  // empty for a search that ran to its end
};

/// How `limits.time` is met. All are kNever without one.
struct Deadlines {
  Seconds stop = kNever;   // trials get SIGTERM
  Seconds kill = kNever;   // and SIGKILL
  Seconds leave = kNever;  // the driver waits for nothing any more

  static Deadlines of(const config::Sweep& sweep, Seconds started_at);
};

class StopRules {
 public:
  StopRules(const config::Sweep& sweep, const ResumeState& resume_state, Seconds started_at);

  void on_start(TrialId trial);
  void on_end(TrialId trial, Outcome outcome, State state);
  /// A configuration has completed all its repeats, with these means.
  void on_result(TrialId trial, std::span<const double> objectives);

  /// For a failure that `on_end` was not told of.
  void on_failure(TrialId trial);
  /// Whether this many more failures would be more than `max_failures`.
  [[nodiscard]] bool would_exceed(std::int64_t failures) const;

  /// Why to stop now, if there is a reason.
  [[nodiscard]] std::optional<ExitStatus> check(Seconds now) const;
  /// When time alone will give one.
  [[nodiscard]] Seconds next_check() const { return std::min(deadlines_.stop, search_ends_); }
  [[nodiscard]] Seconds search_ends() const { return search_ends_; }
  [[nodiscard]] const Deadlines& deadlines() const { return deadlines_; }

 private:
  void check_failures();
  void reach_target(TrialId trial);

  const config::Sweep& sweep_;
  Deadlines deadlines_;
  Seconds search_ends_;
  std::optional<ExitStatus> verdict_;
  std::int64_t failures_;
  std::int64_t failures_in_a_row_ = 0;
  // "In a row" goes by the order of starting, since failures tend to end sooner than successes.
  std::int64_t started_ = 0;
  std::map<TrialId, std::int64_t> turn_of_open_;
  std::set<std::int64_t> failed_turns_;
  bool any_completed_;
  // The first to start, not to end: quick failures say nothing of slow trials that are doing well.
  std::set<TrialId> first_;
  std::int64_t first_failed_ = 0;
  std::map<TrialId, int> losses_;
};

/// Whether a run from this standing could start a trial.
bool has_work(const config::Sweep& sweep, const ResumeState& resume_state);

}  // namespace winnow::driver
