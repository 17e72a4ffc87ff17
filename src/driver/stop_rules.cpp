#include "driver/stop_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace winnow::driver {
namespace {

constexpr std::int64_t kFirstFailures = 10;
constexpr std::int64_t kFailuresInARow = 50;
constexpr int kMostKeeperLosses = 20;
constexpr Seconds kMostTimeToCopy = 60;  // trials' folders back from their nodes

}  // namespace

Deadlines Deadlines::of(const config::Sweep& sweep, Seconds started_at) {
  const config::Limits& limits = sweep.limits;
  if (!limits.time) return {};
  const Seconds time = *limits.time;
  const Seconds closing = std::min(std::clamp(time / 20, 0.25, 5.0), time / 4);
  const Seconds copying = sweep.is_local() ? 0 : std::min(time / 10, kMostTimeToCopy);
  const Seconds kill = started_at + time - closing - copying;
  // A limit shorter than the grace period must still get work done.
  return {kill - std::min(limits.grace, (kill - started_at) / 2), kill,
          kill + copying + (closing / 2)};
}

StopRules::StopRules(const config::Sweep& sweep, const ResumeState& resume_state,
                     Seconds started_at)
    : sweep_(sweep),
      deadlines_(Deadlines::of(sweep, started_at)),
      search_ends_(started_at + sweep.search.time.value_or(kNever) - resume_state.time_spent),
      failures_(resume_state.failures),
      any_completed_(resume_state.counts[State::kCompleted] > resume_state.completed_outside) {
  if (resume_state.on_target) reach_target(*resume_state.on_target);
  check_failures();
}

void StopRules::on_start(TrialId trial) {
  if (std::ssize(first_) < kFirstFailures) first_.insert(trial);
  if (turn_of_open_.try_emplace(trial, started_).second) ++started_;
}

void StopRules::on_end(TrialId trial, Outcome outcome, State state) {
  if (outcome != Outcome::kLost) {
    losses_.erase(trial);
  } else if (++losses_[trial] == kMostKeeperLosses && !verdict_) {
    verdict_ = {kExitGaveUp, fmt::format("the processes that watch trial {} were killed {} times",
                                         trial.value, kMostKeeperLosses)};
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
  if (verdict_) return;
  if (const auto most = sweep_.limits.max_failures) {
    if (failures_ <= *most) return;
    verdict_ = {kExitGaveUp, fmt::format("{} failed, and max_failures is {}",
                                         count_of(failures_, "trial"), *most)};
  } else if (first_failed_ == kFirstFailures && !any_completed_) {
    verdict_ = {kExitGaveUp, fmt::format("the first {} trials all failed", kFirstFailures)};
  } else if (failures_in_a_row_ >= kFailuresInARow) {
    verdict_ = {kExitGaveUp, fmt::format("{} trials in a row failed", kFailuresInARow)};
  }
}

void StopRules::on_result(TrialId trial, std::span<const double> objectives) {
  if (!verdict_ && reaches_targets(sweep_.objectives, objectives)) reach_target(trial);
}

void StopRules::reach_target(TrialId trial) {
  std::vector<std::string> targets;
  for (const Objective& objective : sweep_.objectives) {
    if (objective.target) targets.push_back(format_rounded(*objective.target));
  }
  verdict_ = {kExitFinished, fmt::format("trial {}{} reached the target of {}", trial.value,
                                         sweep_.search.repeats > 1 ? " and its repeats" : "",
                                         join(targets, " and "))};
}

std::optional<ExitStatus> StopRules::check(Seconds now) const {
  if (verdict_) return verdict_;
  if (now >= search_ends_) {
    return ExitStatus{kExitFinished, fmt::format("the search's time of {} is spent",
                                                 format_duration(sweep_.search.time.value_or(0)))};
  }
  if (now < deadlines_.stop) return std::nullopt;
  return ExitStatus{kExitPaused, fmt::format("the time limit of {} is near",
                                             format_duration(sweep_.limits.time.value_or(0)))};
}

bool has_work(const config::Sweep& sweep, const ResumeState& resume_state) {
  const bool may_draw = !resume_state.used_up && resume_state.budget_used < sweep.search.budget;
  return (resume_state.counts[State::kQueued] > 0 || !resume_state.pending_repeats.empty() ||
          may_draw) &&
         !StopRules(sweep, resume_state, 0).check(0);
}

}  // namespace winnow::driver
