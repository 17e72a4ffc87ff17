#include "driver/trial_table.h"

#include "space/random.h"
#include "support/checks.h"
#include "support/memory_store.h"

namespace winnow::driver {
namespace {

constexpr TrialId kTrial{1};

Unconfirmed ended_as(State state) {
  return {.attempt = nullptr, .judgement = {{.attempt = {}, .state = state}}};
}

class TrialTableTest : public testing::Test {
 protected:
  void add(TrialId trial) { table.add({trial, {trial.value}, {}, {}, ""}); }
  void run_to(const TrialPhase& end) {
    add(kTrial);
    for (const TrialPhase& phase : {TrialPhase(Starting{}), TrialPhase(Running{}), end})
      table.move(kTrial, phase);
  }

  test::MemoryStore store;
  WriteBatch batch{store};
  TrialTable table{{}, batch};
};

TEST_F(TrialTableTest, ATrialIsCountedInEachPhaseAndLeavesWithItsCommit) {
  add(kTrial);
  EXPECT_EQ(table.counts()[State::kQueued], 1);
  table.move(kTrial, Starting{});
  EXPECT_EQ(table.counts()[State::kRunning], 1);
  table.move(kTrial, Running{});
  table.move(kTrial, ended_as(State::kCompleted), AttemptEnded{});
  table.on_commit();
  EXPECT_TRUE(table.contains(kTrial));
  table.move(kTrial, Stored{State::kCompleted});
  EXPECT_EQ(table.on_commit(), std::nullopt);
  EXPECT_FALSE(table.contains(kTrial));
  Counts expected;
  expected[State::kCompleted] = 1;
  EXPECT_EQ(table.counts(), expected);
  EXPECT_EQ(batch.changes().size(), 2);
  EXPECT_EQ(batch.due(), 0);
}

TEST_F(TrialTableTest, ARetryIsDrawnOnlyAfterItsDelayAndACommit) {
  run_to(ended_as(State::kQueued));
  table.move(kTrial, Delayed{5});
  EXPECT_EQ(table.awaiting_retry(), 1);
  table.release_delayed(4);
  EXPECT_FALSE(table.awaits_commit());
  EXPECT_EQ(table.next_release(), 5);
  table.release_delayed(5);
  EXPECT_EQ(table.awaiting_retry(), 0);
  EXPECT_EQ(table.on_commit(), kTrial);
}

TEST_F(TrialTableTest, AMoveThatIsNotAllowedChangesNothing) {
  run_to(ended_as(State::kCompleted));
  const Counts before = table.counts();
  for (const TrialPhase& phase :
       {TrialPhase(Delayed{}), TrialPhase(Drawn{}), TrialPhase(Running{})})
    EXPECT_THROW(table.move(kTrial, phase, TimeSpent{}), std::logic_error);
  EXPECT_EQ(table.counts(), before);
  EXPECT_EQ(batch.changes().size(), 1);
}

TEST_F(TrialTableTest, TheInvariantsCatchATrialThatWasLoadedInTheWrongState) {
  table.load(kTrial, State::kFailed);
  EXPECT_THROW(table.check_invariants(), std::logic_error);
}

TEST_F(TrialTableTest, RandomMovesKeepTheCountsOfAPlainModel) {
  using enum State;
  const std::vector<std::pair<TrialPhase, State>> phases{
      {Stored{}, kQueued},          {Stored{kFailed}, kFailed},  {Delayed{1}, kQueued},
      {Drawn{}, kQueued},           {Starting{}, kRunning},      {Running{}, kRunning},
      {ended_as(kQueued), kQueued}, {ended_as(kPruned), kPruned}};
  space::Random random(1, "moves", 0);
  std::vector<State> model(8, kQueued);
  for (TrialId trial{1}; trial.index() <= model.size(); ++trial.value) add(trial);
  int moves = 0;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t index = random.below(model.size());
    const TrialId trial{static_cast<std::int64_t>(index) + 1};
    const auto& [phase, state] = phases[random.below(phases.size())];
    table.load(trial, model[index]);
    try {
      table.move(trial, phase);
      model[index] = state;
      ++moves;
    } catch (const std::logic_error&) {
      table.on_commit();
    }
    table.check_invariants();
    Counts expected;
    for (const State one : model) ++expected[one];
    ASSERT_EQ(table.counts(), expected);
  }
  EXPECT_GT(moves, 1000);
}

}  // namespace
}  // namespace winnow::driver
