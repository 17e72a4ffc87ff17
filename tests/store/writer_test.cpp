// Scripts of changes for a real store.
#include <fmt/core.h>

#include "model/spread.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/stored_sweep.h"

namespace winnow::store {
namespace {

class Store : public testing::Test, protected test::StoredSweep {
 protected:
  explicit Store(int repeats = 2)
      : StoredSweep(
            "command = 'x'\nobjective = { metric = 'loss', goal = 'min' }\n"
            "params.x = [1, 2]\nsearch.repeats = " +
            std::to_string(repeats)) {}

  void complete(std::int64_t trial, double loss) {
    commit({AttemptEnded{.attempt = {{trial}, 1},
                         .outcome = Outcome::kCompleted,
                         .state = State::kCompleted,
                         .objectives = {loss},
                         .cpu_time = 1}});
  }
};

TEST_F(Store, AConfigurationRanksByItsMeanOnceAllItsRepeatsHaveCompleted) {
  start(1, 1);
  start(2, 1, 2);
  start(3, 2);
  complete(1, 1);
  complete(3, 0);
  EXPECT_THAT(Reader(lock).best(), IsEmpty());
  complete(2, 3);
  const std::vector<Ranked> best = Reader(lock).best(9);
  ASSERT_EQ(best.size(), 1);
  EXPECT_THAT(best[0].trials, ElementsAre(TrialId{1}, TrialId{2}));
  EXPECT_EQ(best[0].objectives[0].mean, 2);
  commit({AttemptRevoked{{{2}, 1}}});
  EXPECT_THAT(Reader(lock).best(), IsEmpty());
}

class ManyRepeats : public Store {
 protected:
  ManyRepeats() : Store(50) {}
};

TEST_F(ManyRepeats, TheMeanAndDeviationAreRightAfterEach) {
  space::Random random(1);
  std::vector<double> losses;
  for (std::int64_t trial = 1; trial <= 50; ++trial) {
    start(trial, 1, trial);
    complete(trial, losses.emplace_back(1000 + random.unit()));
    const Spread wanted = spread_of(losses);
    EXPECT_EQ(ask(fmt::format("select completed, ranks, abs(objective - {}) <= {}, "
                              "abs(coalesce(objective_std, 0) - {}) < 1e-10 from configs",
                              wanted.mean, 1e-10, wanted.deviation.value_or(0))),
              fmt::format("[[{},{:d},1,1]]", trial, trial == 50));
  }
}

TEST_F(Store, AQueuedTrialComesBackWithWhatItsAttemptsCost) {
  start(1, 1);
  start(2, 2);
  commit({AttemptEnded{
      .attempt = {{2}, 1}, .outcome = Outcome::kFailed, .cpu_time = 1, .furthest_step = 7}});
  const QueuedTrial queued = writer.next_queued({}).value_or(QueuedTrial());
  EXPECT_EQ(queued.id, TrialId{2});
  EXPECT_EQ(queued.past.failures, 1);
  EXPECT_EQ(queued.past.furthest_step, 7);
  EXPECT_FALSE(writer.earlier_reports({2}).unfinished);
  EXPECT_TRUE(writer.earlier_reports({1}).unfinished);
  EXPECT_FALSE(writer.next_queued({2}));
}

TEST_F(Store, ACommitRecordsAllOfItsChangesOrNone) {
  start(1, 1);
  const TrialAdmitted duplicate{{1}, {1}, {}, {}, ""};
  EXPECT_THROW(commit({TrialClosed{{1}, State::kCancelled, {}, "", 0}, duplicate}), std::exception);
  EXPECT_EQ(ask("select id, state from trials"), R"([[1,"running"]])");
}

TEST_F(Store, ResumingQueuesWhatWasRunningAndOwesTheMissingRepeats) {
  start(1, 1, 2);
  const ResumeState state =
      Reader(lock).resume_plan(run::resume_request_of(loaded, {})).resume_state;
  EXPECT_EQ(state.counts[State::kQueued], 1);
  EXPECT_EQ(state.budget_used, 1);
  EXPECT_THAT(state.pending_repeats, ElementsAre(PendingRepeat{{1}, 1}));
}

TEST_F(Store, OtherProcessesReadThePublishedStatus) {
  StatusSummary summary;
  summary.counts[State::kRunning] = 3;
  const std::string long_name(100'000, 'n');
  lock.publish(summary, "[]\n" + to_json(Table{{"name", long_name}}));
  EXPECT_EQ(
      find_driver(loaded.paths).value_or(DriverInfo()).summary.value_or(StatusSummary()).counts,
      summary.counts);
  EXPECT_EQ(read_status(loaded.paths)["nodes"], Value(List{Table{{"name", long_name}}}));
}

}  // namespace
}  // namespace winnow::store
