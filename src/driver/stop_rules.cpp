#include "driver/stop_rules.h"

#include <algorithm>

namespace winnow::driver {
namespace {

using Cause = ExitStatus::Cause;

constexpr std::int64_t kFirstFailures = 10;
constexpr std::int64_t kFailuresInARow = 50;
constexpr int kMostKeeperLosses = 20;

}  // namespace

StopRules::StopRules(const config::Sweep& sweep, const ResumeState& resume_state,
                     Seconds started_at)
    : sweep_(sweep), failures_(resume_state.failures) {
  on_edit(resume_state, started_at);
}

// The store also counts the failures that are not final yet, so an edit can only lower the count.
void StopRules::on_edit(const ResumeState& resume_state, Seconds started_at) {
  search_ends_ = started_at + sweep_.search.time.value_or(kNever) - resume_state.time_spent;
  if (resume_state.failures < failures_) {
    failures_ = resume_state.failures;
    failures_in_a_row_ = first_failed_ = 0;
    failed_turns_.clear();
    first_.clear();
  }
  any_completed_ =
      any_completed_ || resume_state.counts[State::kCompleted] > resume_state.completed_outside;
  if (resume_state.on_target) stop({Cause::kTargetReached, resume_state.on_target->value});
  check_failures();
}

void StopRules::on_start(TrialId trial) {
  if (std::ssize(first_) < kFirstFailures) first_.insert(trial);
  if (turn_of_open_.try_emplace(trial, started_).second) ++started_;
}

void StopRules::on_end(TrialId trial, Outcome outcome, State state) {
  if (outcome != Outcome::kLost) {
    losses_.erase(trial);
  } else if (++losses_[trial] == kMostKeeperLosses) {
    stop({Cause::kKeepersKilled, trial.value, std::to_string(kMostKeeperLosses)});
  }
  any_completed_ = any_completed_ || state == State::kCompleted || state == State::kPruned;
  if (state == State::kFailed) on_failure(trial);
  if (state != State::kQueued) turn_of_open_.erase(trial);
}

bool StopRules::would_exceed(std::int64_t failures) const {
  return sweep_.limits.max_failures && failures_ + failures > *sweep_.limits.max_failures;
}

void StopRules::on_failure(TrialId trial) {
  ++failures_;
  if (const auto open = turn_of_open_.extract(trial); open && !sweep_.limits.max_failures) {
    const std::int64_t turn = *failed_turns_.insert(open.mapped()).first;
    std::int64_t before = 0;
    std::int64_t after = 0;
    while (before < kFailuresInARow && failed_turns_.contains(turn - before - 1)) ++before;
    while (after < kFailuresInARow && failed_turns_.contains(turn + after + 1)) ++after;
    failures_in_a_row_ = before + 1 + after;
  }
  if (first_.contains(trial)) ++first_failed_;
  check_failures();
}

void StopRules::check_failures() {
  if (sweep_.limits.max_failures) {
    if (would_exceed(0)) stop({Cause::kTooManyFailures, failures_});
  } else if (first_failed_ == kFirstFailures && !any_completed_) {
    stop({Cause::kFirstTrialsFailed, kFirstFailures});
  } else if (failures_in_a_row_ >= kFailuresInARow) {
    stop({Cause::kFailuresInARow, kFailuresInARow});
  }
}

void StopRules::on_result(TrialId trial, std::span<const double> objectives) {
  if (reaches_targets(sweep_.objectives, objectives)) stop({Cause::kTargetReached, trial.value});
}

void StopRules::stop(ExitStatus status) {
  if (!status_) status_ = std::move(status);
}

std::optional<ExitStatus> StopRules::check(Seconds now) const {
  if (status_ || now < search_ends_) return status_;
  return ExitStatus{Cause::kSearchTimeSpent};
}

bool has_work(const config::Sweep& sweep, const ResumeState& resume_state) {
  const bool has_queued = resume_state.counts[State::kQueued] > resume_state.parked;
  if (resume_state.race)
    return (has_queued || !resume_state.race->awaited().empty()) &&
           !StopRules(sweep, resume_state, 0).check(0);
  const search::Settings& search = sweep.search;
  const bool may_draw = !resume_state.used_up && resume_state.budget_used < search.configs();
  const bool may_resume = sweep.early_stop && sweep.early_stop->rule == search::Rule::kAuto &&
                          resume_state.counts[State::kPruned] > 0;
  const bool may_go_on =
      !resume_state.is_over && (may_draw || may_resume || !resume_state.pending_repeats.empty());
  return (has_queued || may_go_on || (search.baseline && !resume_state.has_baseline)) &&
         !StopRules(sweep, resume_state, 0).check(0);
}

}  // namespace winnow::driver
