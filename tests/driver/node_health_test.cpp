#include "driver/node_health.h"

#include "support/checks.h"

namespace winnow::driver {
namespace {

constexpr NodeId kGood{0};
constexpr NodeId kBad{1};

class NodeHealthTest : public testing::Test {
 protected:
  bool end(NodeId node, std::int64_t trial, Outcome outcome, State state) {
    return health.on_end(node, {.attempt = {{trial}, 1}, .outcome = outcome, .state = state}, 0);
  }
  /// Returns whether the last failure is withheld.
  bool fail(NodeId node, std::int64_t first, std::int64_t last) {
    bool withheld = false;
    for (std::int64_t trial = first; trial <= last; ++trial)
      withheld = end(node, trial, Outcome::kFailed, State::kFailed);
    return withheld;
  }
  void complete(NodeId node, std::int64_t trial) {
    end(node, trial, Outcome::kCompleted, State::kCompleted);
  }
  NodeHealth::Actions review(Seconds now = 0) { return health.review(true, now); }

  Seconds oldest = kNever;
  NodeHealth health{[this](NodeId /*node*/) { return oldest; }};
};

TEST_F(NodeHealthTest, ANodeIsSetAsideOnceItsFailureCompletesElsewhere) {
  fail(kBad, 1, 12);
  const NodeHealth::Actions first = review();
  EXPECT_THAT(first.quarantine, ElementsAre(kBad));
  EXPECT_THAT(first.final_failures, IsEmpty());
  complete(kGood, 13);
  EXPECT_EQ(review().rerun.size(), 12);
  complete(kGood, 1);
  EXPECT_THAT(review().set_aside, ElementsAre(kBad));
}

TEST_F(NodeHealthTest, APrunedTrialHasGotFurtherToo) {
  fail(kBad, 1, 5);
  end(kGood, 9, Outcome::kPruned, State::kPruned);
  EXPECT_EQ(review().rerun.size(), 5);
}

TEST_F(NodeHealthTest, ANodeIsUsedAgainIfAllItsFailuresRecurElsewhere) {
  fail(kBad, 1, 5);
  complete(kGood, 9);
  EXPECT_EQ(review().rerun.size(), 5);
  EXPECT_FALSE(fail(kGood, 1, 4));
  EXPECT_THAT(review().release, IsEmpty());
  EXPECT_FALSE(fail(kGood, 5, 5));
  EXPECT_THAT(review().release, ElementsAre(kBad));
}

TEST_F(NodeHealthTest, ATrialThatOutlivesTheFailuresSpeaksForItsNode) {
  oldest = 0;
  complete(kGood, 9);
  fail(kBad, 1, 5);
  EXPECT_THAT(review().rerun, IsEmpty());
  const NodeHealth::Actions actions = review(health.due());
  EXPECT_THAT(actions.release, ElementsAre(kBad));
  EXPECT_EQ(actions.final_failures.size(), 5);
  fail(kBad, 6, 6);
  EXPECT_THAT(review(2).final_failures, ElementsAre(TrialId{6}));
}

TEST_F(NodeHealthTest, RetriesOfOneTrialAreOneFailure) {
  for (int attempt = 0; attempt < 9; ++attempt) end(kBad, 1, Outcome::kFailed, State::kQueued);
  EXPECT_THAT(review().quarantine, IsEmpty());
}

TEST_F(NodeHealthTest, FailuresCountOnceNothingCouldShowThemToBeTheNodes) {
  fail(kGood, 1, 5);
  fail(kBad, 6, 10);
  EXPECT_EQ(review().quarantine.size(), 2);
  health.on_idle(false);
  const NodeHealth::Actions actions = review();
  EXPECT_EQ(actions.release.size(), 2);
  EXPECT_EQ(actions.final_failures.size(), 10);
  EXPECT_FALSE(health.has_suspects());
}

TEST_F(NodeHealthTest, ANodeWithNothingToDoGetsTheFailuresOfAnother) {
  fail(kBad, 1, 3);
  EXPECT_THAT(health.review(false, 0).quarantine, ElementsAre(kBad));
  health.on_idle(true);
  const NodeHealth::Actions actions = review();
  EXPECT_EQ(actions.rerun.size(), 3);
  EXPECT_THAT(actions.release, IsEmpty());
}

TEST_F(NodeHealthTest, AStopMakesNoFailureFinal) {
  fail(kBad, 1, 2);
  health.on_stop();
  const NodeHealth::Actions actions = review();
  EXPECT_THAT(actions.rerun, ElementsAre(TrialId{1}, TrialId{2}));
  EXPECT_THAT(actions.final_failures, IsEmpty());
}

TEST_F(NodeHealthTest, ATrialRunsAgainTwiceAtMost) {
  complete(kGood, 9);
  for (const NodeId node : {NodeId{1}, NodeId{2}}) {
    EXPECT_TRUE(fail(node, 1, 5));
    EXPECT_EQ(review().rerun.size(), 5);
  }
  EXPECT_FALSE(fail(NodeId{3}, 1, 5));
}

}  // namespace
}  // namespace winnow::driver
