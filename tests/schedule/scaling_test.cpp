#include "schedule/scaling.h"

#include "space/random.h"
#include "support/checks.h"

namespace winnow::schedule {
namespace {

constexpr std::array<std::int64_t, 1> kFourEach{4};

std::int64_t requests(double trials, Supply supply,
                      const ScalingLimits& limits = {.max_nodes = 10}) {
  Demand demand{trials};
  supply.may_request = 100;
  supply.room = kFourEach;
  return scale(limits, supply, trials > 0, demand);
}

TEST(Scaling, AsksOnlyForWhatTheWorkCanUse) {
  EXPECT_EQ(requests(8, {}), 2);
  EXPECT_EQ(requests(9, {}), 3);
  EXPECT_EQ(requests(9, {.held = 2, .pending = 1, .starting = 1}), 1);
  EXPECT_EQ(requests(1e12, {.held = 1, .pending = 1}), 3);
  EXPECT_EQ(requests(1e12, {.held = 9, .ready = 9}), 1);
}

TEST(Scaling, CancelsAsDemandFalls) {
  EXPECT_EQ(requests(5, {.held = 4, .pending = 4}), -2);
  EXPECT_EQ(requests(0, {.held = 4, .pending = 3, .starting = 1}, {.min_nodes = 2, .max_nodes = 9}),
            -4);
}

TEST(Scaling, KeepsMinNodesOnlyWhileWorkRemains) {
  const ScalingLimits limits{.min_nodes = 2, .max_nodes = 9, .idle_timeout = 60};
  EXPECT_EQ(requests(1, {}, limits), 2);
  EXPECT_EQ(release_time(limits, 3, 100, true), 160);
  EXPECT_EQ(release_time(limits, 2, 100, true), kNever);
  EXPECT_EQ(release_time(limits, 2, 100, false), 100);
}

TEST(Scaling, StaysWithinItsLimitsAndPassesOnTheRest) {
  space::Random random(7);
  const auto below = [&](std::uint64_t end) {
    return static_cast<std::int64_t>(random.below(end));
  };
  int short_of_demand = 0;
  for (int i = 0; i < 20'000; ++i) {
    const ScalingLimits limits{.max_nodes = 1 + below(12), .max_pending = 1 + below(6)};
    const std::array room{1 + below(5), std::int64_t{0}};
    Supply supply{.pending = below(4),
                  .starting = below(3),
                  .ready = below(5),
                  .may_request = below(8),
                  .room = room};
    supply.held = supply.pending + supply.starting + supply.ready;
    const std::int64_t trials = below(40);
    Demand demand{static_cast<double>(trials), 7};
    const std::int64_t more = scale(limits, supply, true, demand);
    const std::int64_t coming = supply.pending + supply.starting + more;
    ASSERT_GE(coming, 0);
    ASSERT_LT((coming - 1) * room[0], trials) << "a node would have nothing to do";
    ASSERT_NEAR(demand[0],
                static_cast<double>(std::max<std::int64_t>(trials - (coming * room[0]), 0)), 1e-6);
    ASSERT_EQ(demand[1], 7);
    const std::int64_t allowed =
        std::max<std::int64_t>(std::min({limits.max_nodes - supply.held,
                                         limits.max_pending - supply.pending, supply.may_request}),
                               0);
    ASSERT_LE(more, allowed);
    if (demand[0] == 0) continue;
    ++short_of_demand;
    ASSERT_EQ(more, allowed);
  }
  EXPECT_GT(short_of_demand, 1000);
}

}  // namespace
}  // namespace winnow::schedule
