#include "driver/send_ahead.h"

#include <algorithm>
#include <limits>

namespace winnow::driver {
namespace {

constexpr Seconds kLongestShortTrial = 5;
constexpr Seconds kLongestWait = 2 * kLongestShortTrial;

}  // namespace

SendAhead::SendAhead(DriverState& state, Admission& admission, LaunchSpec& launch_spec,
                     const Start& start)
    : state_(state),
      admission_(admission),
      launch_spec_(launch_spec),
      is_race_(start.resume_state.race.has_value()),
      short_trials_needed_(start.short_trials_to_send_ahead) {}

// With early stopping or a target, one result may decide whether the next trial runs at all.
bool SendAhead::is_active() const {
  const config::Sweep& sweep = state_.sweep;
  return short_trials_ >= short_trials_needed_ && !is_race_ && !sweep.early_stop &&
         !sweep.command.function() &&
         std::ranges::none_of(sweep.objectives,
                              [](const Objective& one) { return one.target.has_value(); });
}

// A GPU, like a function's import, has to be claimed anew for each trial.
void SendAhead::on_start(const Attempt& attempt) {
  if (is_active() && attempt.workers.size() == 1 && attempt.workers[0].grant.devices.empty() &&
      attempt.need.shape == state_.fleet.only_shape())
    eligible_.insert(attempt.id);
}

void SendAhead::prepare() {
  while (!eligible_.empty()) {
    const Attempt& predecessor = *state_.trials.attempt(eligible_.begin()->trial);
    if (!predecessor.stopping &&
        state_.fleet.cluster().is_open(predecessor.workers[0].grant.node)) {
      auto candidate = admission_.draw_ahead();
      if (!candidate) return;
      add(predecessor, std::move(*candidate));
    }
    eligible_.erase(eligible_.begin());
  }
}

void SendAhead::add(const Attempt& predecessor, Candidate candidate) {
  const TrialId trial = state_.make_trial(candidate);
  candidate.need = predecessor.need;
  const Worker& worker = predecessor.workers[0];
  const auto attempt = state_.make_attempt(std::move(candidate), {worker.grant}, state_.now);
  unsent_[predecessor.id] =
      std::move(launch_spec_.prepare(*attempt, state_.batch, predecessor.id).front());
  state_.trials.move(trial, SentAhead{attempt});
  successors_[predecessor.id] = attempt;
  recall_at_.set(predecessor.id, state_.now + kLongestWait);
}

void SendAhead::on_commit() {
  for (auto& [predecessor, launch] : std::exchange(unsent_, {})) {
    const Worker& worker = state_.trials.attempt(predecessor.trial)->workers[0];
    if (worker.loss) {
      drop(predecessor);
    } else {
      state_.ports.agents.send(worker.grant.node, std::move(launch));
    }
  }
}

std::shared_ptr<Attempt> SendAhead::sent_after(AttemptId attempt) const {
  const auto found = successors_.find(attempt);
  return found != successors_.end() && !unsent_.contains(attempt) ? found->second : nullptr;
}

std::shared_ptr<Attempt> SendAhead::on_end(const protocol::Ended& ended) {
  const AttemptId predecessor = ended.worker.attempt;
  eligible_.erase(predecessor);
  auto successor = sent_after(predecessor);
  if (successor == nullptr || ended.successor != successor->id) {
    drop(predecessor);
    return nullptr;
  }
  if (recall_at_.all().contains(predecessor)) eligible_.insert(successor->id);
  forget(predecessor);
  return successor;
}

void SendAhead::on_judged(Outcome outcome, const protocol::Ended& ended) {
  if (outcome == Outcome::kCompleted && ended.duration < kLongestShortTrial &&
      ended.is_uneventful()) {
    ++short_trials_;
  } else {
    recall_all();
  }
}

void SendAhead::recall_all() {
  short_trials_ = 0;
  eligible_.clear();
  while (!unsent_.empty()) drop(unsent_.begin()->first);
  while (const auto predecessor = recall_at_.take_due(std::numeric_limits<Seconds>::max())) {
    const Worker& worker = state_.trials.attempt(predecessor->trial)->workers[0];
    if (!worker.loss) state_.ports.agents.send(worker.grant.node, protocol::Recall{*predecessor});
  }
}

void SendAhead::on_time() {
  if (state_.shutdown.has_begun() || due() <= state_.now) recall_all();
}

void SendAhead::drop(AttemptId predecessor) {
  const auto found = successors_.find(predecessor);
  if (found == successors_.end()) return;
  const AttemptId id = found->second->id;
  state_.trials.move(id.trial, Stored{}, AttemptDropped{id});
  forget(predecessor);
}

void SendAhead::forget(AttemptId predecessor) {
  successors_.erase(predecessor);
  unsent_.erase(predecessor);
  recall_at_.erase(predecessor);
}

void SendAhead::check_invariants() const {
  ensure(std::ssize(successors_) == state_.trials.count<SentAhead>(),
         "each trial that was sent ahead is a successor");
  for (const auto& [predecessor, successor] : successors_) {
    const auto attempt = state_.trials.attempt(predecessor.trial);
    ensure(attempt != nullptr && attempt->id == predecessor,
           "a successor waits for a live attempt");
  }
}

}  // namespace winnow::driver
