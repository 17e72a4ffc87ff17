#include "search/early_stop.h"

#include <cmath>

#include "model/reduction.h"
#include "support/checks.h"

namespace winnow::search {
namespace {

// The step at which the curve is stopped, or 0.
double run(EarlyStop& rule, const std::vector<double>& losses, double stride = 1) {
  Curve curve;
  double step = 0;
  for (const double loss : losses) {
    step += stride;
    if (rule.judge({step, loss, loss}, curve)) return step;
  }
  return 0;
}

std::vector<double> flat(double loss, std::size_t steps = 9) {
  std::vector<double> losses(steps, loss);
  return losses;
}

TEST(Asha, KeepsTheBestThirdAtEachRung) {
  const auto rule = make_early_stop({});
  EXPECT_EQ(run(*rule, flat(5)), 0);
  EXPECT_EQ(run(*rule, flat(6)), 1);
  EXPECT_EQ(run(*rule, flat(5)), 0);  // a tie goes on
  EXPECT_EQ(run(*rule, {1, 9, 9}), 3);
  EXPECT_EQ(run(*rule, {1, 9, 1, 9, 9, 9, 9, 9, 9, 9}), 9);
  EXPECT_EQ(run(*rule, {NAN}), 1);
}

TEST(Asha, TakesListedRungsAndJudgesByTheLatestOrTheBest) {
  for (const bool strict : {true, false}) {
    const auto rule = make_early_stop({.rungs = {2, 7}, .strict = strict});
    EXPECT_EQ(run(*rule, flat(5)), 0);
    EXPECT_EQ(run(*rule, {1, 6}), strict ? 2 : 0);
    EXPECT_EQ(run(*rule, {9, 5, 9, 9, 9, 9, 6}), strict ? 7 : 0);
    EXPECT_EQ(run(*rule, flat(7)), 2);
  }
}

TEST(Asha, JudgesARungAtTheFirstReportPastItAndNoneFromMaxStepOn) {
  const auto rule = make_early_stop({.min_step = 5, .max_step = 20, .eta = 2});
  EXPECT_EQ(run(*rule, flat(1), 4), 0);
  EXPECT_EQ(run(*rule, flat(2), 4), 8);
  EXPECT_EQ(run(*rule, {0, 0, 2}, 4), 12);
  EXPECT_EQ(run(*rule, {0, 0, 0, 9, 9, 9, 9}, 4), 0);
}

TEST(Median, ComparesTheBestSoFarOnceThereAreEnoughOthers) {
  const auto rule = make_early_stop({.rule = Rule::kMedian, .min_step = 2, .min_trials = 3});
  for (const double loss : {1, 2, 9}) EXPECT_EQ(run(*rule, flat(loss, 300)), 0);
  EXPECT_EQ(run(*rule, flat(3)), 2);
  EXPECT_EQ(run(*rule, {2, 9, 9, 9}), 0);
  EXPECT_EQ(run(*rule, flat(8), 2.5), 2.5);
}

TEST(Patience, CountsStepsSinceTheLastRealImprovement) {
  const auto rule = make_early_stop({.rule = Rule::kPatience, .steps = 2, .min_delta = 0.5});
  EXPECT_EQ(run(*rule, {9, 8, 7.9, 7, 6}), 0);
  EXPECT_EQ(run(*rule, {9, 8, 7.9, 7.6, 1}), 4);
}

TEST(EveryRule, JudgesNothingBeforeTheFirstFiniteReport) {
  for (const Rule kind : {Rule::kAsha, Rule::kMedian, Rule::kPatience}) {
    const auto rule = make_early_stop({.rule = kind, .min_trials = 1, .steps = 2});
    run(*rule, {5, 4, 3, 2, 1});
    Curve curve{1};
    for (const double step : {1, 2, 3}) EXPECT_FALSE(rule->judge({step, NAN, NAN, false}, curve));
    EXPECT_FALSE(rule->judge({4, 0, 0}, curve));
  }
}

TEST(EveryComparison, AWithdrawnCurveSetsNoBar) {
  for (const Rule kind : {Rule::kAsha, Rule::kMedian}) {
    const auto rule = make_early_stop({.rule = kind, .min_trials = 1});
    Curve lucky{1};
    Curve sound{2};
    EXPECT_FALSE(rule->judge({1, 0, 0}, lucky));
    EXPECT_TRUE(rule->judge({1, 5, 5}, sound));
    EXPECT_FALSE(rule->passes(sound));
    EXPECT_EQ(rule->withdraw(lucky.id).size(), 1);
    EXPECT_TRUE(rule->passes(sound));
  }
}

TEST(Reduction, AMeanStartsAtTheFirstFiniteReport) {
  const Objective objective{"a", Goal::kMin, Reduce::kMean};
  Reduction reduction({&objective, 1});
  for (const double value : {NAN, INFINITY, 1.F, 3.F}) reduction.add("a", 0, value);
  EXPECT_EQ(reduction.value(0), 2);
  reduction.add("a", 0, NAN);
  EXPECT_TRUE(std::isnan(reduction.value(0).value_or(0)));
}

TEST(Reduction, TheBestIsOverAllAttemptsWhoseStepsOverlap) {
  const std::array<Objective, 2> objectives{{{"a", Goal::kMin, Reduce::kBest}, {"b"}}};
  const auto point = [](const char* name, std::int64_t attempt, double step, double value) {
    return MetricPoint{name, 0, step, value, LineKind::kTagged, attempt};
  };
  const std::vector points{point("a", 1, 1, 5),  point("a", 1, 2, 1),  point("a", 2, 1, 4),
                           point("a", 2, 2, 3),  point("b", 1, 1, 10), point("b", 1, 2, 20),
                           point("b", 2, 1, 30), point("b", 2, 2, 40)};
  EXPECT_THAT(reduce_attempts(objectives, points).values(), ElementsAre(1, 20));
}

TEST(Reduction, ALaterBestStepTakesAnEarlierAttemptsLastReport) {
  const std::array<Objective, 2> objectives{{{"a", Goal::kMin, Reduce::kBest}, {"b"}}};
  Reduction earlier(objectives);
  Reduction later(objectives);
  earlier.add("a", 1, 5);
  earlier.add("b", 1, 50);
  later.add("a", 2, 1);
  later.add("b", 3, 70);
  EXPECT_THAT(earlier.then(later).values(), ElementsAre(1, 50));
}

TEST(Reduction, OtherObjectivesAreTakenAtTheFirstOnesBestStep) {
  const std::array<Objective, 3> objectives{{{"acc", Goal::kMax, Reduce::kBest}, {"ms"}, {"size"}}};
  for (const bool interleaved : {true, false}) {
    Reduction reduction(objectives);
    for (int step = 1; step <= 4 && !interleaved; ++step) reduction.add("ms", step, 10 * step);
    for (int step = 1; step <= 4; ++step) {
      reduction.add("acc", step, step == 2 ? 0.9 : 0.1);
      if (interleaved) reduction.add("ms", step, 10 * step);
    }
    reduction.add("size", 4, 7);
    EXPECT_THAT(reduction.values(), ElementsAre(0.9, 20, 7));
  }
}

}  // namespace
}  // namespace winnow::search
