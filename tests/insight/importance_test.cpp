#include "insight/importance.h"

#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "insight/advice.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::insight {
namespace {

using Function = std::function<double(const Value&)>;
using testing::DoubleNear;
using testing::Pair;

const std::string kCube =
    "a = { min = 0.0, max = 1.0 }\nb = { min = 0.0, max = 1.0 }\nc = { min = 0.0, max = 1.0 }";

struct Sample {
  Sample(const std::string& params, int count, const Function& function) {
    const config::Sweep sweep =
        test::sweep_of("command = 'true'\nsearch.trials = 1\n[params]\n" + params);
    parameters = read_parameters(sweep.document.plain(), sweep.space.names());
    for (int i = 0; i < count; ++i) {
      const Table drawn = sweep.space.sample(1, i).params;
      results.push_back({drawn, function(drawn)});
    }
    importance = measure_importance(parameters, results);
    for (const auto& share : importance.shares) shares[share.parameter] = share.main_effect;
  }

  std::vector<ParameterInfo> parameters;
  std::vector<DataPoint> results;
  Importance importance;
  std::map<std::string, double> shares;
};

double at(const Value& params, const char* name) {
  return params[name].number().value_or(0);
}

auto near(const char* name, double share, double error = 0.05) {
  return Pair(name, DoubleNear(share, error));
}

TEST(Importance, OfASumIsTheShareOfEachTermsVariance) {
  const Function sum = [](const Value& x) { return (3 * at(x, "a")) + at(x, "b"); };
  const Sample sample(kCube, 300, sum);
  EXPECT_THAT(sample.shares,
              ElementsAre(near("a", 0.9, 0.03), near("b", 0.1, 0.03), near("c", 0, 0.005)));
  EXPECT_GT(sample.importance.fit, 0.95);
  EXPECT_THAT(advise_on_importance(sample.importance, "loss"),
              ElementsAre(HasSubstr(", c made little")));
}

// This function has known first-order Sobol indices. The third input acts only with the first.
TEST(Importance, OfIshigamisFunction) {
  const Sample sample(kCube, 4000, [](const Value& x) {
    const auto angle = [&](const char* name) { return ((2 * at(x, name)) - 1) * std::numbers::pi; };
    return (std::sin(angle("a")) * (1 + (0.1 * std::pow(angle("c"), 4)))) +
           (7 * std::pow(std::sin(angle("b")), 2));
  });
  // Greedy trees split late on the second, whose two halves have one mean.
  EXPECT_THAT(sample.shares,
              ElementsAre(near("a", 0.3139), near("b", 0.4424, 0.07), near("c", 0, 0.02)));
  EXPECT_THAT(advise_on_importance(sample.importance, "loss"), IsEmpty());
}

TEST(Importance, OfAConstantSuggestsThatTheParametersAreIgnored) {
  const Sample sample(kCube, 40, [](const Value& /*x*/) { return 1.0; });
  EXPECT_THAT(advise_on_importance(sample.importance, "loss"),
              ElementsAre(HasSubstr("No parameter changed loss")));
}

TEST(Importance, KnowsLogScalesCategoriesAndConditions) {
  const Sample sample(
      "lr = { min = 1e-6, max = 1.0, log = true }\nopt = ['a', 'b']\nfixed = 1\n"
      "m = { min = 0.0, max = 1.0, when = \"opt == 'b'\" }\ntwice = { expr = '2 * lr' }",
      400, [](const Value& x) { return std::log10(at(x, "lr")) + (x["opt"] == "b" ? 2 : 0); });
  EXPECT_THAT(sample.shares, ElementsAre(near("lr", 0.75), near("m", 0, 0.01), near("opt", 0.25)));
}

TEST(Importance, IsNotLedAstrayByADivergedTrialOrByNoise) {
  int calls = 0;
  const Sample diverged(kCube, 200,
                        [&](const Value& x) { return ++calls == 9 ? 1e300 : at(x, "b"); });
  EXPECT_GT(diverged.shares.at("b"), 0.6);
  space::Random random(1);
  const Sample noise(kCube, 200, [&](const Value& /*x*/) { return random.normal(); });
  EXPECT_THAT(advise_on_importance(noise.importance, "loss"),
              ElementsAre(HasSubstr("do not predict")));
  const Sample flat(kCube, 20, [](const Value& /*x*/) { return 1; });
  EXPECT_THAT(flat.shares, ElementsAre(near("a", 0, 0), near("b", 0, 0), near("c", 0, 0)));
}

TEST(Advice, NamesTheBoundThatTheBestSitAt) {
  Sample sample(kCube, 200,
                [](const Value& x) { return std::abs(at(x, "b") - 0.5) - (2 * at(x, "a")); });
  std::ranges::sort(sample.results, {}, &DataPoint::value);
  EXPECT_THAT(
      advise_on_bounds(sample.parameters, std::span(sample.results).first(10), sample.importance),
      ElementsAre(HasSubstr("values of a sit at its upper bound, 1.")));
}

TEST(Advice, BlamesAParameterForFailuresOnlyIfChanceCannotExplainThem) {
  const Sample large(kCube, 60, [](const Value& x) { return at(x, "c") > 0.8; });
  EXPECT_THAT(advise_on_failures(large.parameters, large.results, false),
              ElementsAre(HasSubstr("c ≥ 0.8")));
  int wrong = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    space::Random random(seed);
    const Sample luck(kCube, 7 + static_cast<int>(seed),
                      [&](const Value& /*x*/) { return random.unit() < 0.4; });
    wrong += advise_on_failures(luck.parameters, luck.results, false).empty() ? 0 : 1;
  }
  EXPECT_LE(wrong, 2);
}

TEST(Advice, TellsASearchThatStillGainsFromOneThatHasLevelledOff) {
  std::vector<double> losses;
  for (int i = 0; i < 40; ++i) losses.push_back(40 - i);
  EXPECT_THAT(advise_on_budget(losses, true), ElementsAre(HasSubstr("Raise --trials")));
  EXPECT_THAT(advise_on_budget(losses, false), IsEmpty());
  losses[20] = 0;
  EXPECT_THAT(advise_on_budget(losses, true), IsEmpty());
  losses[4] = -1;
  EXPECT_THAT(advise_on_budget(losses, true), ElementsAre(HasSubstr("last 35 completed trials")));
}

}  // namespace
}  // namespace winnow::insight
