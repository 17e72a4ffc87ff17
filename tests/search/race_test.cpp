#include "model/race.h"

#include "space/random.h"
#include "support/checks.h"

namespace winnow {
namespace {

using Verdict = Standing::Verdict;

struct Runner {
  double mean = 0;
  double deviation = 1;
};

Race run(std::span<const Runner> runners, std::int64_t repeats, space::Random& random) {
  Race race{{}, repeats};
  for (std::size_t i = 0; i < runners.size(); ++i)
    race.entrants.push_back({{std::ssize(race.entrants)}});
  for (auto awaited = race.awaited(); !awaited.empty(); awaited = race.awaited()) {
    for (const PendingRepeat& one : awaited) {
      const Runner& runner = runners[one.config.index()];
      race.entrants[one.config.index()].losses.emplace_back(runner.mean +
                                                            (runner.deviation * random.normal()));
    }
  }
  return race;
}

TEST(Race, OnPureNoiseAtMostOneInTwentyClaimsAGainOrAWinner) {
  constexpr int kRaces = 3000;
  const std::vector<std::pair<std::vector<Runner>, std::int64_t>> kinds{
      {{{}, {}}, 2},
      {{{}, {}}, 5},
      {{{}, {}, {}, {}}, 5},
      {{{}, {}, {}, {}}, 12},
      {{{0, 0.1}, {0, 0.1}, {0, 3}, {0, 1}}, 5},
      {std::vector<Runner>(7), 3}};
  space::Random random(1);
  for (const auto& [runners, repeats] : kinds) {
    int claims = 0;
    for (int i = 0; i < kRaces; ++i) {
      const std::vector<Standing> standings = run(runners, repeats, random).standings();
      const Standing& baseline =
          *std::ranges::find(standings, runners.size() - 1, &Standing::entrant);
      claims +=
          standings[1].verdict == Verdict::kBehind || (baseline.behind && baseline.behind->low > 0)
              ? 1
              : 0;
    }
    EXPECT_LE(claims, kRaces / 20) << runners.size() << " entrants, " << repeats << " seeds";
  }
}

TEST(Race, FindsALeadOfThreeDeviationsAndDropsWhatIsFarBehind) {
  const std::vector<Runner> runners{{3}, {0}, {3}, {20}};
  space::Random random(2);
  int wins = 0;
  int covered = 0;
  for (int i = 0; i < 200; ++i) {
    const std::vector<Standing> standings = run(runners, 8, random).standings();
    wins += standings[0].entrant == 1 && standings[1].verdict == Verdict::kBehind ? 1 : 0;
    const Interval loss = standings[0].loss.value_or(Interval());
    covered += loss.low < 0 && loss.high > 0 ? 1 : 0;
    EXPECT_EQ(standings[3].seeds, 3);
  }
  EXPECT_GE(wins, 180);
  EXPECT_GE(covered, 176);
}

TEST(Race, WhatASeedDoesToAllAlikeHidesNoLead) {
  const Race race{{{{1}, {}, {10.0, 50.1, 90.0}}, {{2}, {}, {11.0, 51.0, 91.1}}}, 3};
  EXPECT_EQ(race.standings()[1].verdict, Verdict::kBehind);
}

TEST(Race, IsOverOnceAllHaveFailed) {
  const Race race{{{{1}, {}, {1.0, INFINITY, 1.0}}}, 5};
  EXPECT_THAT(race.awaited(), IsEmpty());
  EXPECT_EQ(race.standings()[0].verdict, Verdict::kFailed);
}

}  // namespace
}  // namespace winnow
