#include "driver/tally.h"

#include <algorithm>

namespace winnow::driver {

Tally::Tally(const ResumeState& resume_state, std::span<const Objective> objectives)
    : objectives_(objectives),
      counts_(resume_state.counts),
      leader_(resume_state.leader),
      usual_duration_(resume_state.usual_duration) {}

void Tally::on_end(const AttemptEnded& ended, Seconds held) {
  counts_.move(State::kRunning, ended.state);
  if (ended.outcome == Outcome::kCompleted || ended.outcome == Outcome::kFailed ||
      ended.outcome == Outcome::kPruned) {
    const Seconds before = usual_duration_.value_or(held);
    usual_duration_ = before + ((held - before) / static_cast<double>(++timed_));
  }
}

void Tally::on_result(Leader contender) {
  if (!leader_ || objectives_[0].better(contender.objective, leader_->objective))
    leader_ = contender;
}

void Tally::on_withdrawn(TrialId trial, State state) {
  counts_.move(State::kCompleted, state);
  if (leader_ && leader_->trial == trial) leader_.reset();
}

Progress Tally::progress(std::optional<std::int64_t> new_left,
                         const std::map<TrialId, Attempt>& running, Seconds now) const {
  Progress progress{counts_, std::nullopt, leader_, std::nullopt};
  if (!new_left) return progress;
  progress.to_start = *new_left + counts_[State::kQueued];
  if (!usual_duration_ || running.empty()) return progress;
  Seconds work = static_cast<double>(*progress.to_start) * *usual_duration_;
  Seconds longest = progress.to_start > 0 ? *usual_duration_ : 0;
  for (const auto& [trial, attempt] : running) {
    const Seconds left = std::max(*usual_duration_ - (now - attempt.started_at), 0.0);
    work += left;
    longest = std::max(longest, left);
  }
  progress.time_left = std::max(work / static_cast<double>(running.size()), longest);
  return progress;
}

}  // namespace winnow::driver
