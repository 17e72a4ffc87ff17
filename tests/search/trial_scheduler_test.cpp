// The scheduler by itself, without a driver, a store or processes.
#include "search/trial_scheduler.h"

#include "driver/driver_state.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::search {
namespace {

constexpr const char* kSweep = "command = 'x'\nobjective = { metric = 'loss', goal = 'min' }\n";

Choice start_next(TrialScheduler& scheduler) {
  Choice choice = std::get<Choice>(scheduler.next());
  scheduler.on_start(choice);
  return choice;
}

bool is_stopped(TrialScheduler& scheduler, const Choice& choice, double step, double loss) {
  return scheduler.on_report(choice.config.id, choice.trial, {step, loss, loss}).has_value();
}

ConfigResult end(TrialScheduler& scheduler, const Choice& choice, State state, double loss) {
  return scheduler.on_end(choice.config.id, choice.config.params, {choice.trial, state, {loss}});
}

TEST(TrialScheduler, RunsAWholeAdaptiveSearchWithEarlyStopping) {
  const config::Sweep sweep = test::sweep_of(
      std::string(kSweep) +
      "params.x = { min = 1, max = 200 }\nsearch = { sampler = 'tpe', trials = 60 }\n"
      "early_stop.type = 'asha'");
  TrialScheduler scheduler(driver::search_spec(sweep));
  std::set<double> tried;
  int steps = 0;
  while (scheduler.new_trials_left() > 0) {
    const Choice choice = start_next(scheduler);
    const double loss = choice.config.params[0].second.number().value_or(0);
    tried.insert(loss);
    bool stopped = false;
    for (int step = 1; step <= 9 && !stopped; ++step, ++steps)
      stopped = is_stopped(scheduler, choice, step, loss);
    end(scheduler, choice, stopped ? State::kPruned : State::kCompleted, loss);
  }
  EXPECT_EQ(std::get<Wait>(scheduler.next()), Wait::kForResults);
  EXPECT_EQ(tried.size(), 60);
  EXPECT_LE(*tried.begin(), 3);
  EXPECT_LT(steps, 60 * 9 * 2 / 3);
}

TEST(TrialScheduler, RepeatsComeBeforeNewConfigurationsAndCountTogether) {
  const config::Sweep sweep =
      test::sweep_of(std::string(kSweep) + "params.x = [1, 2]\nsearch.repeats = 2");
  TrialScheduler scheduler(driver::search_spec(sweep));
  const Choice first = start_next(scheduler);
  const Choice second = start_next(scheduler);
  EXPECT_EQ(second.config.id, first.config.id);
  EXPECT_EQ(second.repeat, 2);
  EXPECT_EQ(scheduler.new_trials_left(), 2);
  EXPECT_THAT(end(scheduler, second, State::kCompleted, 1).objectives, IsEmpty());
  const ConfigResult result = end(scheduler, first, State::kCompleted, 3);
  EXPECT_THAT(result.objectives, ElementsAre(2));
  EXPECT_EQ(result.trial, first.trial);
}

TEST(TrialScheduler, TakesAStoppedTrialUpAgainWithItsRepeatsOnceItsRivalFails) {
  const config::Sweep sweep = test::sweep_of(
      std::string(kSweep) +
      "params.x = [1, 2]\nsearch.repeats = 2\nearly_stop = { type = 'asha', min_step = 1 }");
  TrialScheduler scheduler(driver::search_spec(sweep));
  const Choice rival = start_next(scheduler);
  start_next(scheduler);
  const Choice beaten = start_next(scheduler);
  EXPECT_FALSE(is_stopped(scheduler, rival, 1, 0));
  EXPECT_TRUE(is_stopped(scheduler, beaten, 1, 5));
  end(scheduler, beaten, State::kPruned, 5);
  EXPECT_EQ(std::get<Wait>(scheduler.next()), Wait::kForResults);
  end(scheduler, rival, State::kFailed, 0);
  EXPECT_EQ(std::get<ResumeTrial>(scheduler.next()).trial, beaten.trial);
  const Choice repeat = start_next(scheduler);
  EXPECT_EQ(repeat.config.params, beaten.config.params);
  EXPECT_EQ(repeat.repeat, 2);
  EXPECT_EQ(scheduler.new_trials_left(), 0);
}

}  // namespace
}  // namespace winnow::search
