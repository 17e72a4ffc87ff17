#include "driver/early_stops.h"

#include <fmt/core.h>

#include <cmath>

namespace winnow::driver {

void EarlyStops::on_start(Attempt& attempt) {
  if (!state_.scheduler->is_pruned(attempt.config)) return;
  admission_.drop_repeats(attempt.config);
  attempt.stop().pruning = Pruning{{"stopped with another repeat of its configuration"}};
  interrupt_(attempt, When::kNow);
}

void EarlyStops::on_report(Attempt& attempt, const protocol::Reading& reading) {
  const config::Sweep& sweep = state_.sweep;
  const Readings& readings = attempt.readings;
  if (!sweep.early_stop || !readings.is_objective(reading.name)) return;
  // A planner also counts the steps of a trial that is being stopped, and goes by every objective.
  const bool is_planned = search_spec(sweep).is_planned();
  const MetricPoint* last = readings.last(sweep.objectives[0].metric);
  if (last == nullptr || (attempt.stopping && !is_planned)) return;
  if (!attempt.is_in_space || last->ordinal <= attempt.adopted_after) return;
  // What such a script prints before its first call of the client is often a batch's loss.
  if (reading.is_scraped() && sweep.command.tracker()) return;
  // Counted from 1 again, its reports say nothing of how far it has come.
  if (readings.follows_reports() && !reading.step) return;
  if (restart_if_not_resuming(attempt, reading)) return;
  const double step = last->step;
  const std::vector<std::optional<double>> values = readings.objectives();
  const double reduced = values[0].value_or(NAN);
  const auto order = state_.scheduler->on_report(attempt.config, attempt.id.trial,
                                                 {step,
                                                  last->value,
                                                  reduced,
                                                  last->kind,
                                                  readings.has_been_finite(),
                                                  readings.furthest_step().has_value(),
                                                  {values.begin() + 1, values.end()}});
  state_.resume_all();
  if (!order) return;
  attempt.stop().pruning = {
      *order, std::isfinite(reduced) ? std::vector{reduced} : std::vector<double>(), step};
  stop_early(attempt, *order);
}

// A script that counts from the start again, but with other values, may have loaded the weights
// that it left. It would then train for longer than the others.
bool EarlyStops::restart_if_not_resuming(Attempt& attempt, const protocol::Reading& reading) {
  const Objective& objective = state_.sweep.objectives[0];
  if (!attempt.past.was_paused || attempt.stopping || reading.name != objective.metric ||
      !attempt.readings.begins_anew_differently())
    return false;
  attempt.stop().was_unpruned = true;
  interrupt_(attempt, When::kNow);
  return true;
}

void EarlyStops::pause_trials() {
  while (const auto pause = state_.scheduler->next_paused()) {
    const auto attempt = state_.trials.attempt(pause->trial);
    if (attempt == nullptr || attempt->stopping) continue;
    const MetricPoint* last = attempt->readings.last(state_.sweep.objectives[0].metric);
    const std::string where = last != nullptr ? fmt::format(" at step {}", last->step) : "";
    attempt->stop().pruning =
        Pruning{{fmt::format("stopped{}, as {}", where, pause->why), false, true}};
    interrupt_(*attempt, When::kPause);
  }
}

void EarlyStops::stop_early(Attempt& judged, const search::StopOrder& order) {
  const TrialId trial = judged.id.trial;
  interrupt_(judged, When::kAfterSave);
  if (order.has_converged) return;
  // It is recorded at once, so that it stands even if the driver is killed before the trial ends.
  state_.batch.add(TrialClosed{trial, State::kPruned, {}, order.why, state_.now});
  if (state_.sweep.search.repeats == 1) return;
  admission_.drop_repeats(judged.config);
  for (const auto& repeat : state_.trials.attempts()) {
    if (repeat->config != judged.config || repeat->pruning() != nullptr) continue;
    repeat->stop().pruning =
        Pruning{{"stopped with trial " + std::to_string(trial.value) + ", which was " + order.why}};
    interrupt_(*repeat, When::kAfterSave);
  }
}

}  // namespace winnow::driver
