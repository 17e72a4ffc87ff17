// What the driver makes of trials for their configurations: early stopping, and results for the
// search, the ranking and the targets.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "driver/driver.h"

namespace winnow::driver {

void Driver::judge_report(Attempt& attempt, const protocol::Reading& reading) {
  if (!sweep_.early_stop || reading.name != sweep_.objectives[0].metric || attempt.pruning ||
      attempt.told_to_stop)
    return;
  // What such a script prints before its first wandb.log is often a batch's loss.
  if (reading.is_scraped() && sweep_.command.wandb()) return;
  // Counted from 1 again, its reports say nothing of how far it has come.
  if (attempt.has_reported_before && !reading.step) return;
  const double step = attempt.readings.last(reading.name)->step;
  const double reduced = attempt.readings.objectives()[0].value_or(NAN);
  auto why = scoreboard_.on_report(
      attempt.config, attempt.id.trial,
      {step, reading.value, reduced, reading.kind, attempt.readings.has_been_finite()});
  apply_reprieves();
  if (!why) return;
  attempt.pruning = {std::move(*why),
                     std::isfinite(reduced) ? std::vector{reduced} : std::vector<double>(), step,
                     scoreboard_.stops_at_convergence()};
}

void Driver::stop_pruned(ConfigId config, TrialId judged, Seconds now) {
  Attempt& first = attempts_.at(judged);
  const Pruning pruning = first.pruning.value_or(Pruning());
  if (pruning.has_converged) {
    interrupt(first, When::kAfterSave, now);
    return;
  }
  admission_.drop_repeats(config);
  const std::string why =
      fmt::format("stopped with trial {}, which was {}", judged.value, pruning.why);
  // Recorded at once, so that it stands even if the driver is killed before the trial has ended.
  batch_.add(TrialClosed{judged, State::kPruned, {}, pruning.why, now});
  interrupt(first, When::kAfterSave, now);
  for (auto next = attempts_.begin(); sweep_.search.repeats > 1 && next != attempts_.end();) {
    Attempt& repeat = (next++)->second;
    if (repeat.config != config || repeat.pruning) continue;
    repeat.pruning = {why};
    interrupt(repeat, When::kAfterSave, now);
  }
}

Conclusion Driver::note_result(ConfigId config, const Table& params, TrialResult result) {
  Conclusion conclusion = scoreboard_.on_end(config, std::move(result));
  if (conclusion.result.kind != search::Result::Kind::kPending)
    admission_.observe(params, conclusion.result);
  apply_reprieves();
  return conclusion;
}

void Driver::apply_reprieves() {
  for (const auto& [config, trials] : scoreboard_.take_reprieves()) {
    admission_.restore_repeats(config);
    for (const TrialResult& trial : trials) {
      const auto running = attempts_.find(trial.trial);
      if (running != attempts_.end() && running->second.pruning) {
        running->second.pruning.reset();
        running->second.is_reprieved = true;
        batch_.add(TrialReopened{trial.trial, false, State::kRunning});
      } else if (trial.state == State::kPruned) {
        batch_.add(TrialReopened{trial.trial, true});
        tally_.counts().move(State::kPruned, State::kQueued);
        admission_.requeue(trial.trial);
      } else {
        continue;
      }
      ports_.observer.trace(fmt::format(
          "trial {} runs again, as it was pruned by values that do not count", trial.trial.value));
    }
    board_.note_change();
  }
}

bool Driver::learn_from(const Attempt& attempt) {
  constexpr std::size_t kMostWatched = 5000;
  ResultKinds kinds;
  for (const Objective& objective : sweep_.objectives) {
    const MetricPoint* last = attempt.readings.last(objective.metric);
    if (last == nullptr) return true;  // An earlier attempt reported it.
    if (kinds.empty() && !attempt.pruning && attempt.id.number == 1)
      precedent_.add_last_step(last->step);
    kinds.push_back(last->kind);
  }
  const bool has_risen = precedent_.add_kinds(kinds);
  const bool is_outranked = precedent_.outranks(kinds);
  if (is_outranked || (unvalidated_.size() < kMostWatched && lacks_validation(kinds))) {
    // One that patience stopped may never have got to its first validation.
    unvalidated_.push_back(
        {attempt.id.trial, attempt.config, attempt.params, kinds, attempt.pruning.has_value()});
  }
  if (!has_risen && !is_outranked) return true;
  bool counts = true;
  std::erase_if(unvalidated_, [&](const Unvalidated& one) {
    if (!precedent_.outranks(one.kinds)) return false;
    withdraw(one);
    counts = counts && one.config != attempt.config;
    return true;
  });
  return counts;
}

void Driver::withdraw(const Unvalidated& one) {
  tally_.on_withdrawn(one.trial, one.might_validate ? State::kQueued : State::kFailed);
  if (one.might_validate) {
    batch_.add(TrialReopened{one.trial, true});
    scoreboard_.on_requeue(one.config, one.trial);
    admission_.requeue(one.trial);
    return;
  }
  const std::string why(kLackedValidation);
  batch_.add(TrialClosed{one.trial, State::kFailed, Reason::kNoMetric, why, advanced_at_});
  note_result(one.config, one.params, {one.trial, State::kFailed});
  rules_.on_failure(one.trial);
  ports_.observer.failure({{{one.trial, 0}}, "", one.params, why, "", false});
}

void Driver::tell_of_method() {
  const search::Method method = admission_.search().method();
  if (std::exchange(method_, method) == method) return;
  ports_.observer.notice(fmt::format(
      "the search goes on with {}, which is quicker with this many trials", name_of(method)));
}

}  // namespace winnow::driver
