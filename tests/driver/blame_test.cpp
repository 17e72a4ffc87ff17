#include "driver/blame.h"

#include "support/checks.h"

namespace winnow::driver {
namespace {

constexpr NodeId kGood{0};
constexpr NodeId kBad{1};

void fail(Blame& blame, NodeId node, std::int64_t first, std::int64_t last) {
  for (TrialId trial{first}; trial.value <= last; ++trial.value)
    blame.on_failure(node, trial, true);
}

TEST(Blame, ANodeThatFailsFastWaitsForEvidenceAndIsThenSetAside) {
  Blame blame;
  fail(blame, kBad, 1, 12);
  Blame::Ruling ruling = blame.review(true, true);
  EXPECT_THAT(ruling.benched, ElementsAre(kBad));
  EXPECT_THAT(ruling.to_count, IsEmpty());
  blame.on_success(kGood, {13});
  EXPECT_THAT(blame.review(true, true).cleared, ElementsAre(kBad));
  fail(blame, kBad, 14, 14);
  ruling = blame.review(true, true);
  EXPECT_THAT(ruling.set_aside, ElementsAre(kBad));
  EXPECT_EQ(ruling.to_reopen.size(), 13);
}

TEST(Blame, FailuresCountOnceNothingCouldShowThemToBeTheNodes) {
  Blame blame;
  fail(blame, kGood, 1, 3);
  fail(blame, kBad, 4, 6);
  EXPECT_EQ(blame.review(true, true).benched.size(), 2);
  const Blame::Ruling ruling = blame.review(false, true);
  EXPECT_EQ(ruling.cleared.size(), 2);
  EXPECT_EQ(ruling.to_count.size(), 6);
  EXPECT_FALSE(blame.has_doubts());
}

TEST(Blame, ANodeComesBackIfItsTrialsFailElsewhereToo) {
  Blame blame;
  blame.on_success(kGood, {9});
  fail(blame, kBad, 1, 5);
  EXPECT_THAT(blame.review(true, true).set_aside, ElementsAre(kBad));
  fail(blame, kGood, 1, 4);
  EXPECT_THAT(blame.review(true, true).restored, IsEmpty());
  EXPECT_FALSE(blame.on_failure(kGood, {5}, true));
  EXPECT_THAT(blame.review(true, true).restored, ElementsAre(kBad));
  EXPECT_FALSE(blame.on_failure(kBad, {6}, true));
}

}  // namespace
}  // namespace winnow::driver
