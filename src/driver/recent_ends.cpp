// A SIGTERM to the whole job may reach a trial before it reaches winnow, and the trial may answer
// it with exit 0 or with an error. So an end that could be such is recorded at once, and its slot
// used again, but it is revoked if the signal follows. What cannot be undone waits until then.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "driver/driver.h"

namespace winnow::driver {
namespace {

// This covers a gap of a second, and the way from a node to the driver.
constexpr Seconds kSignalGap = 1.5;

}  // namespace

void Driver::note_doubtful_end(Attempt& attempt, Worker& worker, Seconds now) {
  worker.in_doubt_until = now + kSignalGap;
  // Only a node that is still ours can tell of its signal.
  provisioner_.keep_until(worker.grant.node, worker.in_doubt_until);
  partly_ended_.insert(attempt.id.trial);
}

void Driver::await_confirmation(RecentEnd end, Seconds now) {
  const AttemptEnded& result = end.judgement.ended;
  const TrialId trial = end.attempt.id.trial;
  partly_ended_.erase(trial);
  // A configuration's result may rest on another repeat that is still in doubt.
  const bool must_wait = end.judgement.is_in_doubt ||
                         (sweep_.search.repeats > 1 && !end.conclusion.objectives.empty() &&
                          std::ranges::any_of(recent_ends_, [&](const RecentEnd& other) {
                            return other.attempt.config == end.attempt.config;
                          }));
  end.due = must_wait ? now + kSignalGap : now;
  if (result.state == State::kQueued) {
    const Seconds retry_at =
        result.outcome == Outcome::kFailed ? now + retry_delay(end.attempt.past.failures + 1) : now;
    if (std::max(retry_at, end.due) > now) {
      admission_.requeue_at(trial, std::max(retry_at, end.due));
    } else {
      admission_.requeue(trial);
    }
    if (end.attempt.cancelled) to_cancel_.insert(trial);
  }
  if (must_wait) {
    recent_ends_.push_back(std::move(end));
  } else {
    confirm(end);
  }
}

void Driver::confirm(RecentEnd& end) {
  const Attempt& attempt = end.attempt;
  const AttemptEnded& result = end.judgement.ended;
  const TrialId trial = attempt.id.trial;
  if (end.judgement.must_start_over) {
    batch_.add(TrialReopened{trial, true});
    if (!attempt.is_reprieved)
      warn({attempt.id, "it " + result.detail + ", so it starts over in an empty folder"});
  }
  if (!assign_blame(attempt, end.rank, result)) rules_.on_end(trial, result.outcome, result.state);
  if (result.outcome == Outcome::kCompleted && !learn_from(attempt)) return;
  if (const Conclusion& conclusion = end.conclusion; !conclusion.objectives.empty()) {
    tally_.on_result({conclusion.trial, conclusion.objectives[0]});
    rules_.on_result(conclusion.trial, conclusion.objectives);
  }
}

void Driver::confirm_due(Seconds now) {
  for (; !recent_ends_.empty() && recent_ends_.front().due <= now; recent_ends_.pop_front()) {
    confirm(recent_ends_.front());
    board_.note_change();
  }
}

void Driver::confirm_now(TrialId trial) {
  const auto end = std::ranges::find_if(recent_ends_, [&](const RecentEnd& one) {
    return one.attempt.id.trial == trial && one.judgement.ended.state == State::kQueued;
  });
  if (end == recent_ends_.end()) return;
  confirm(*end);
  recent_ends_.erase(end);
}

void Driver::revoke_ends(const std::function<bool(NodeId)>& was_signalled, std::string_view event,
                         Seconds now) {
  const auto was_there = [&](const Worker& worker) {
    return now <= worker.in_doubt_until && was_signalled(worker.grant.node);
  };
  for (const TrialId trial : partly_ended_) {
    Attempt& attempt = attempts_.at(trial);
    if (std::ranges::none_of(attempt.workers, was_there)) continue;
    attempt.maybe_signalled = true;
    interrupt(attempt, When::kAfterSignal, now);
  }
  std::set<ConfigId> reopened;
  const std::size_t count = recent_ends_.remove_if([&](const RecentEnd& end) {
    const Attempt& attempt = end.attempt;
    const AttemptEnded& result = end.judgement.ended;
    if (!end.judgement.is_in_doubt || std::ranges::none_of(attempt.workers, was_there))
      return false;
    batch_.add(AttemptRevoked{attempt.id, result.outcome == Outcome::kFailed});
    tally_.counts().move(result.state, State::kQueued);
    admission_.requeue(attempt.id.trial);
    admission_.observe(attempt.params, {});
    scoreboard_.on_requeue(attempt.config, attempt.id.trial);
    reopened.insert(attempt.config);
    return true;
  });
  if (count == 0) return;
  for (RecentEnd& end : recent_ends_) {
    if (reopened.contains(end.attempt.config)) end.conclusion = {};
  }
  ports_.observer.notice(
      fmt::format("{} ended just before {}, and may have been cut short; queued again",
                  count_of(static_cast<std::int64_t>(count), "trial"), event));
  board_.note_change();
}

// No trial starts only to be interrupted a moment later.
bool Driver::may_end_soon() const {
  const auto has_target = [](const Objective& objective) { return objective.target.has_value(); };
  if (!sweep_.limits.max_failures && std::ranges::none_of(sweep_.objectives, has_target))
    return false;
  std::int64_t failures = 0;
  for (const RecentEnd& end : recent_ends_) {
    if (reaches_targets(sweep_.objectives, end.conclusion.objectives)) return true;
    failures += end.judgement.ended.state == State::kFailed ? 1 : 0;
  }
  return failures > 0 && rules_.would_exceed(failures);
}

}  // namespace winnow::driver
