#include "driver/blame.h"

#include "support/checks.h"

namespace winnow::driver {
namespace {

constexpr NodeId kGood{0};
constexpr NodeId kBad{1};

class BlameTest : public testing::Test {
 protected:
  void fail(NodeId node, std::int64_t first, std::int64_t last) {
    for (TrialId trial{first}; trial.value <= last; ++trial.value)
      blame.on_failure(node, {trial}, 0);
  }
  Blame::Ruling review(Seconds now = 0) { return blame.review(true, true, now); }

  Seconds oldest = kNever;
  Blame blame{[this](NodeId /*node*/) { return oldest; }};
};

TEST_F(BlameTest, ANodeIsSetAsideOnceItsFailureCompletesElsewhere) {
  fail(kBad, 1, 12);
  const Blame::Ruling first = review();
  EXPECT_THAT(first.benched, ElementsAre(kBad));
  EXPECT_THAT(first.to_count, IsEmpty());
  blame.on_success(kGood, {13});
  EXPECT_THAT(review().to_reopen, ElementsAre(TrialId{1}));
  blame.on_success(kGood, {1});
  const Blame::Ruling last = review();
  EXPECT_THAT(last.set_aside, ElementsAre(kBad));
  EXPECT_EQ(last.to_reopen.size(), 11);
}

TEST_F(BlameTest, ANodeIsClearedIfTwoOfItsFailuresFailElsewhereToo) {
  fail(kBad, 1, 5);
  blame.on_success(kGood, {9});
  for (const std::int64_t probe : {1, 2}) {
    EXPECT_THAT(review().to_reopen, ElementsAre(TrialId{probe}));
    EXPECT_FALSE(blame.on_failure(kGood, {{probe}}, 0));
  }
  const Blame::Ruling ruling = review();
  EXPECT_THAT(ruling.cleared, ElementsAre(kBad));
  ASSERT_EQ(ruling.to_count.size(), 3);
}

TEST_F(BlameTest, ATrialThatOutlivesTheFailuresSpeaksForItsNode) {
  oldest = 0;
  blame.on_success(kGood, {9});
  fail(kBad, 1, 5);
  EXPECT_THAT(review().to_reopen, IsEmpty());
  EXPECT_THAT(review(blame.due()).cleared, ElementsAre(kBad));
  EXPECT_FALSE(blame.on_failure(kBad, {{6}}, 2));
}

TEST_F(BlameTest, RetriesOfOneTrialAreOneFailure) {
  for (int attempt = 0; attempt < 9; ++attempt) blame.on_failure(kBad, {{1}, false}, 0);
  EXPECT_THAT(review().benched, IsEmpty());
}

TEST_F(BlameTest, FailuresCountOnceNothingCouldShowThemToBeTheNodes) {
  fail(kGood, 1, 5);
  fail(kBad, 6, 10);
  EXPECT_EQ(review().benched.size(), 2);
  const Blame::Ruling ruling = blame.review(false, true, 0);
  EXPECT_EQ(ruling.cleared.size(), 2);
  EXPECT_EQ(ruling.to_count.size(), 10);
  EXPECT_FALSE(blame.has_doubts());
}

}  // namespace
}  // namespace winnow::driver
