#include "driver/tally.h"

#include <algorithm>

namespace winnow::driver {

Tally::Tally(const Standing& standing, const std::optional<Objective>& objective)
    : objective_(objective),
      counts_(standing.counts),
      leader_(standing.leader),
      usual_duration_(standing.usual_duration) {}

void Tally::on_end(const AttemptEnded& ended, Seconds held) {
  counts_.move(State::kRunning, ended.state);
  if (ended.outcome == Outcome::kCompleted || ended.outcome == Outcome::kFailed) {
    const Seconds before = usual_duration_.value_or(held);
    usual_duration_ = before + ((held - before) / static_cast<double>(++timed_));
  }
  if (objective_ && ended.objective &&
      (!leader_ || objective_->better(*ended.objective, leader_->objective))) {
    leader_ = {ended.attempt.trial, *ended.objective};
  }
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
