#include "driver/readings.h"

#include <algorithm>
#include <cmath>

#include "driver/backoff.h"
#include "driver/judgement.h"
#include "driver/shutdown.h"
#include "driver/stop_rules.h"
#include "run/driver_messages.h"
#include "support/checks.h"
#include "support/stored_sweep.h"

namespace winnow::driver {
namespace {

// One trial's attempts, recorded in a real store.
class Reports : public ::testing::Test, protected test::StoredSweep {
 protected:
  Reports() : StoredSweep("command = 'x'\nobjective = { metric = 'loss', goal = 'min' }") {
    StoredSweep::commit({TrialAdmitted{kTrial, ConfigId{1}, {}, {}, ""}});
  }

  Readings next_attempt() {
    return {{kTrial, ++attempts_}, {&objective_, 1}, writer.earlier_reports(kTrial)};
  }
  void commit(Readings& readings) {
    std::vector<Change> changes;
    readings.drain(changes, 0);
    writer.commit(changes);
  }

 private:
  static constexpr TrialId kTrial{1};

  Objective objective_{"loss", Goal::kMin, Reduce::kMean};
  std::int64_t attempts_ = 0;
};

TEST_F(Reports, ALaterAttemptReplacesFromItsStepOn) {
  Readings first = next_attempt();
  for (const double step : {1, 2, 3, 4}) first.add({"loss", 10 * step, step});
  first.add({"late", 1, 4});
  commit(first);
  Readings second = next_attempt();
  EXPECT_EQ(second.objectives()[0], 25);
  second.add({"loss", 3, 3});
  commit(second);
  EXPECT_EQ(second.objectives()[0], 11);
  EXPECT_EQ(ask("select attempt, step, value from metrics order by step"),
            "[[1,1,10.0],[1,2,20.0],[2,3,3.0]]");
}

TEST_F(Reports, CountedStepsStartOverForEachMetricAlone) {
  Readings first = next_attempt();
  for (const char* name : {"loss", "loss", "acc"}) first.add({name, 1, std::nullopt});
  commit(first);
  Readings second = next_attempt();
  second.add({"loss", 5, std::nullopt});
  commit(second);
  EXPECT_EQ(ask("select name, attempt, step from metrics order by name"),
            R"([["acc",1,1],["loss",2,1]])");
}

TEST_F(Reports, ATaggedReportDiscardsScrapedOnesAndWhatTheyWouldHaveReplaced) {
  Readings first = next_attempt();
  for (const double step : {1, 2}) first.add({"loss", 10, step});
  commit(first);
  Readings second = next_attempt();
  for (int i = 0; i < 3; ++i) second.add({"loss", 99, std::nullopt, LineKind::kUnmarked});
  commit(second);
  second.add({"loss", 99, std::nullopt, LineKind::kUnmarked});
  second.add({"loss", 1, 3});
  second.close();
  commit(second);
  EXPECT_EQ(second.objectives()[0], 7);
  EXPECT_EQ(ask("select step, value from metrics order by step"), "[[1,10.0],[2,10.0],[3,1.0]]");
}

TEST_F(Reports, ScrapedOutputReplacesEarlierReportsOnceItsAttemptEnds) {
  Readings first = next_attempt();
  for (const double step : {1, 2, 3}) first.add({"loss", 10, step, LineKind::kUnmarked});
  commit(first);
  Readings second = next_attempt();
  second.add({"lr", 0.1, 0, LineKind::kUnmarked});  // It replaces only its own.
  second.add({"loss", 2, 2, LineKind::kUnmarked});
  second.close();
  commit(second);
  EXPECT_EQ(second.objectives()[0], 6);
  EXPECT_EQ(ask("select attempt, step from metrics order by step"), "[[2,0],[1,1],[2,2]]");
}

TEST_F(Reports, ALongSeriesIsThinnedButKeepsItsLastAndBest) {
  Readings readings = next_attempt();
  for (int step = 1; step <= 450'001; ++step) {
    readings.add({"loss", step == 333'333 ? -450'000.0 : 1, std::nullopt});
    if (step % 9973 == 0 || step == 450'001) commit(readings);
  }
  EXPECT_EQ(readings.objectives()[0], 0);
  EXPECT_EQ(ask("select count(*) between 30000 and 100000, max(step), min(value), min(step) < 20 "
                "from metrics"),
            "[[1,450001,-450000.0,1]]");
}

TEST_F(Reports, TheObjectiveGetsInPastTheLimitOnNames) {
  Readings readings = next_attempt();
  for (int i = 0; i < 1000; ++i)
    ASSERT_TRUE(readings.add({"m" + std::to_string(i), 1, std::nullopt}));
  EXPECT_FALSE(readings.add({"another", 1, std::nullopt}));
  EXPECT_TRUE(readings.add({"loss", 1, std::nullopt}));
  commit(readings);
  EXPECT_EQ(ask("select count(*) from pragma_table_info('results')"), "[[504]]");
}

TEST(StopRules, QuickFailuresDoNotEndASweepWhoseFirstTrialStillRuns) {
  const config::Sweep sweep = test::sweep_of("command = 'x'");
  StopRules rules(sweep, {}, 0);
  const auto fail = [&](std::int64_t id) {
    rules.on_start({id});
    rules.on_end({id}, Outcome::kFailed, State::kFailed);
    return run::describe(rules.check(0).value_or(ExitStatus()), sweep);
  };
  rules.on_start({1});
  for (std::int64_t id = 2; id <= 50; ++id) ASSERT_EQ(fail(id), "");
  EXPECT_EQ(fail(51), "50 trials in a row failed");
}

TEST(Judge, ARepeatThatIsPrunedAgainBeforeItHasEndedDoesNotStartOver) {
  const config::Sweep sweep = test::sweep_of("command = 'x'");
  const AttemptId id{{1}, 1};
  Attempt attempt{id, {}, {}, {}, {}, {}, 0, Readings(id, sweep.objectives, {}), {1}, 1};
  attempt.stop().was_unpruned = true;
  const protocol::Ended ended{.worker = {id}, .ending = protocol::Ending::kStopped};
  EXPECT_TRUE(judge(attempt, ended, sweep, {}, 0).must_start_over);
  attempt.stop().pruning = Pruning{{"stopped with another repeat"}};
  const Judgement judgement = judge(attempt, ended, sweep, {}, 0);
  EXPECT_EQ(judgement.ended.state, State::kPruned);
  EXPECT_FALSE(judgement.must_start_over);
}

TEST(Judge, AnAttemptWhoseKeeperWasSignalledWaitsForWordFromItsNode) {
  const config::Sweep sweep = test::sweep_of("command = 'x'");
  const AttemptId id{{1}, 1};
  const Attempt attempt{id, {}, {}, {}, {}, {}, 0, Readings(id, sweep.objectives, {}), {1}, 1};
  protocol::Ended ended{
      .worker = {id}, .ending = protocol::Ending::kStopped, .may_be_cut_short = true};
  EXPECT_TRUE(judge(attempt, ended, sweep, {}, 0).is_in_doubt);
  ended.ending = protocol::Ending::kLost;
  EXPECT_FALSE(judge(attempt, ended, sweep, {}, 0).is_in_doubt);
}

TEST(StopRules, InARowGoesByTheOrderOfStarting) {
  const config::Sweep sweep = test::sweep_of("command = 'x'");
  StopRules rules(sweep, {}, 0);
  for (std::int64_t id = 1; id <= 200; ++id) rules.on_start({id});
  for (std::int64_t id = 1; id <= 200; ++id) {
    if (id % 40 != 1) rules.on_end({id}, Outcome::kFailed, State::kFailed);
  }
  EXPECT_FALSE(rules.check(0));
  rules.on_end({81}, Outcome::kFailed, State::kFailed);
  EXPECT_EQ(run::describe(rules.check(0).value_or(ExitStatus()), sweep),
            "50 trials in a row failed");
}

// Trials fail at once until the trouble ends. Returns how many did, and when the last had.
std::pair<int, Seconds> fail_through(Seconds trouble, int trials) {
  AdmissionBackoff backoff;
  Seconds now = 1000;
  int failed = 0;
  for (; failed < trials; ++failed) {
    now = std::max(now, backoff.next_start());
    if (now >= 1000 + trouble) break;
    backoff.on_start(now);
    backoff.on_failure(now += 0.01);
  }
  return {failed, now - 1000};
}

TEST(AdmissionBackoff, AnOutageCostsFewTrialsAndLastingFailuresLittleTime) {
  EXPECT_LE(fail_through(5, 1000).first, 6);
  EXPECT_LT(fail_through(kNever, 1000).second, 10 + (1000 * 0.01 * 1.25));
  EXPECT_LT(fail_through(kNever, 2).second, 0.1);
  EXPECT_GT(retry_delay(1) + retry_delay(2), 5);
  EXPECT_EQ(retry_delay(1000), 60);
}

TEST(Deadlines, ATimeLimitLeavesRoomToWorkAndToClose) {
  for (const std::string pool : {"", "pool = { type = 'ssh', hosts = ['a'] }"}) {
    config::Sweep sweep = test::sweep_of("command = 'true'\n" + pool);
    for (const Seconds time : {0.1, 1.0, 5.0, 60.0, 86'400.0}) {
      sweep.limits.time = time;
      const Deadlines deadlines = Deadlines::of(sweep, 0);
      EXPECT_GT(deadlines.stop, time / (pool.empty() ? 3 : 4));
      EXPECT_LT(deadlines.stop, deadlines.kill);
      EXPECT_GT(deadlines.leave - deadlines.kill, pool.empty() ? 0 : std::min(time / 10, 60.0));
      EXPECT_LT(deadlines.leave, time);
      if (time >= 60) {
        EXPECT_EQ(deadlines.kill - deadlines.stop, sweep.limits.grace);
      }
    }
  }
}

}  // namespace
}  // namespace winnow::driver
