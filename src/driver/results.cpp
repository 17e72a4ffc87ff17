// What the driver makes of trials for their configurations: early stopping, and results for the
// search, the ranking and the targets.
#include <fmt/core.h>

#include <cmath>

#include "driver/driver.h"

namespace winnow::driver {

void Driver::judge_report(Attempt& attempt, const protocol::Reading& reading) {
  if (!sweep_.early_stop || reading.name != sweep_.objectives[0].metric || attempt.pruning ||
      attempt.told_to_stop)
    return;
  // What such a script prints before its first wandb.log is often a batch's loss.
  if (reading.ordinary && sweep_.command.wandb()) return;
  // Counted from 1 again, its reports say nothing of how far it has come.
  if (attempt.id.number > 1 && !reading.step) return;
  const double step = attempt.readings.last(reading.name).step;
  const double reduced = attempt.readings.objectives()[0].value_or(NAN);
  auto why = scoreboard_.on_report(attempt.config, attempt.id.trial,
                                   {step, reading.value, reduced, reading.ordinary});
  if (!why) return;
  attempt.pruning = {std::move(*why),
                     std::isfinite(reduced) ? std::vector{reduced} : std::vector<double>(), step};
}

void Driver::stop_pruned(ConfigId config, TrialId judged, Seconds now) {
  admission_.drop_repeats(config);
  Attempt& first = attempts_.at(judged);
  const std::string verdict = first.pruning.value_or(Pruning()).why;
  const std::string why = fmt::format("stopped with trial {}, which was {}", judged.value, verdict);
  // Recorded at once, so that it stands even if the driver is killed before the trial has ended.
  journal_.add(TrialClosed{judged, State::kPruned, {}, verdict, now});
  interrupt(first, false, now);
  for (auto next = attempts_.begin(); sweep_.search.repeats > 1 && next != attempts_.end();) {
    Attempt& repeat = (next++)->second;
    if (repeat.config != config || repeat.pruning) continue;
    repeat.pruning = {why};
    interrupt(repeat, false, now);
  }
}

void Driver::note_result(ConfigId config, const Table& params, TrialResult result) {
  Conclusion conclusion = scoreboard_.on_end(config, std::move(result));
  if (!conclusion.objectives.empty()) {
    tally_.on_result({conclusion.trial, conclusion.objectives[0]});
    rules_.on_result(conclusion.trial, conclusion.objectives);
  }
  if (conclusion.result.kind != search::Result::Kind::kPending) {
    admission_.observe(params, std::move(conclusion.result));
  }
}

void Driver::tell_of_method() {
  const search::Method method = admission_.search().method();
  if (std::exchange(method_, method) == method) return;
  ports_.observer.notice(fmt::format(
      "the search goes on with {}, which is quicker with this many trials", name_of(method)));
}

}  // namespace winnow::driver
