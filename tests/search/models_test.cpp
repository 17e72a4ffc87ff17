// These tests cover the samplers that learn. Their bounds are ones that random draws would miss.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/pareto.h"
#include "search/expected_improvement.h"
#include "support/checks.h"
#include "support/studies.h"

namespace winnow::search {
namespace {

using Kind = Result::Kind;
using test::Study;

const std::string kSquare =
    "params = { x = { min = 0.0, max = 1.0 }, y = { min = 0.0, max = 1.0 } }\n";

double at(const Value& params, std::string_view name) {
  return params[name].number().value_or(0);
}

double distance(const Table& params) {
  return std::hypot(at(params, "x") - 0.2, at(params, "y") - 0.7);
}

Result bowl(const Table& params) {
  return {Kind::kCompleted, {std::pow(distance(params), 2)}};
}

template <class Test>
double share_of_last(const std::vector<Table>& all, int count, Test test) {
  return static_cast<double>(std::count_if(all.end() - count, all.end(), test)) / count;
}

bool is_near(const Table& params) {
  return distance(params) < 0.15;  // That is 7% of the square.
}

class EveryModel : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string search(int trials, int seed = 0) {
    return fmt::format("search = {{ sampler = '{}', trials = {}, seed = {} }}", GetParam(), trials,
                       seed);
  }
};

TEST_P(EveryModel, ClosesInOnAnOptimumBesideDivergedLosses) {
  const auto function = [](const Table& params) {
    return at(params, "x") > 0.6 ? Result{Kind::kCompleted, {1e12 * at(params, "x")}}
                                 : bowl(params);
  };
  for (const std::size_t in_flight : {1U, 8U}) {
    const auto all = Study(kSquare + search(80)).run(function, in_flight);
    EXPECT_LT(distance(std::ranges::min(all, {}, distance)), 0.025) << in_flight;
  }
}

TEST_P(EveryModel, FindsTheBestBranchOfAConditionalSpace) {
  Study study(
      "params.kind = ['a', 'b', 'c']\nparams.rate = { min = 1e-6, max = 1.0, log = true }\n"
      "params.n = { min = 1, max = 50, when = \"kind = 'b'\" }\n" +
      search(80));
  const auto loss = [](const Table& params) {
    const double own = Value(params)["kind"] == "b" ? std::abs(at(params, "n") - 40) / 50 : 0.5;
    return own + (std::abs(std::log10(at(params, "rate")) + 4) / 3);
  };
  const auto all =
      study.run([&](const Table& params) { return Result{Kind::kCompleted, {loss(params)}}; }, 1);
  EXPECT_LT(loss(std::ranges::min(all, {}, loss)), 0.04);
}

TEST_P(EveryModel, ReturnsToABranchThatStartedBadly) {
  const auto loss = [](const Table& params) {
    return Value(params)["kind"] == "easy" ? 0.1 + (at(params, "z") / 100) : 4 * distance(params);
  };
  int found = 0;
  for (int seed = 0; seed < 5; ++seed) {
    Study study(R"(params.kind = ['easy', 'hard']
params.z = { min = 0.0, max = 1.0, when = "kind = 'easy'" }
params.x = { min = 0.0, max = 1.0, when = "kind = 'hard'" }
params.y = { min = 0.0, max = 1.0, when = "kind = 'hard'" }
)" + search(150, seed));
    const auto all =
        study.run([&](const Table& params) { return Result{Kind::kCompleted, {loss(params)}}; }, 1);
    found += loss(std::ranges::min(all, {}, loss)) < 0.1 ? 1 : 0;
  }
  EXPECT_GE(found, 4);
}

TEST_P(EveryModel, SteersAwayFromFailures) {
  const auto fails = [](const Table& params) { return at(params, "y") < 0.5; };
  const auto function = [&](const Table& one) {
    return fails(one) ? Result{Kind::kFailed} : bowl(one);
  };
  double share = 0;
  for (int seed = 0; seed < 5; ++seed)
    share += share_of_last(Study(kSquare + search(60, seed)).run(function, 1), 40, fails) / 5;
  EXPECT_LT(share, 0.25);  // Half the square fails.
}

TEST_P(EveryModel, LearnsFromPrunedTrials) {
  const auto function = [](const Table& one) {
    const Losses losses = bowl(one).losses;
    if (!is_near(one)) return Result{Kind::kPruned, {losses[0] + 0.1}, 3};
    return Result{Kind::kCompleted, losses, 0, {{{3, {losses[0] + 0.1}}, {9, losses}}}};
  };
  const auto all = Study(kSquare + search(40)).run(function, 1);
  EXPECT_GT(share_of_last(all, 25, is_near), 0.3);
}

TEST_P(EveryModel, SpreadsOutTheTrialsThatRunTogether) {
  Study study(kSquare + search(8));
  for (const Table& params :
       Study(kSquare + "search = { sampler = 'random', trials = 10 }").run(bowl, 1))
    study.recall(params, bowl(params));
  const auto batch = study.run(bowl, 99);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      EXPECT_GT(
          std::hypot(at(batch[i], "x") - at(batch[j], "x"), at(batch[i], "y") - at(batch[j], "y")),
          0.002);
    }
  }
}

TEST_P(EveryModel, LearnsFromResultsOfAnEarlierWiderSpace) {
  const std::string wider =
      "params = { x = { min = -0.5, max = 1.5 }, y = { min = -0.5, max = 1.5 } }\n";
  Study study(kSquare + search(5));
  for (const Table& params :
       Study(wider + "search = { sampler = 'sobol', trials = 200 }").run(bowl, 1))
    study.recall(params, bowl(params));
  EXPECT_LT(distance(std::ranges::min(study.run(bowl, 1), {}, distance)), 0.1);
}

TEST_P(EveryModel, LearnsNothingFromResultsOfOtherConstantsOrParameters) {
  const std::string ranges =
      "\n[params]\nx = { min = 0.0, max = 1.0 }\ny = { min = 0.0, max = 1.0 }\n";
  const std::string today = search(5) + ranges + "data = 'full'\nz = { expr = '2 * x' }";
  for (const char* rest : {"data = 'toy'\nz = { expr = '2 * x' }", "z = { expr = '2 * x' }",
                           "data = 'full'\nz = { expr = '3 * x' }",
                           "data = 'full'\nz = { expr = '2 * x' }\ngone = 1"}) {
    Study study(today);
    for (const Table& params :
         Study("search = { sampler = 'sobol', trials = 50 }\n" + ranges + rest).run(bowl, 1))
      study.recall(params, bowl(params));
    EXPECT_EQ(study.run(bowl, 1)[0], Study(today).run(bowl, 1)[0]) << rest;
  }
}

TEST_P(EveryModel, TriesTheNewEndOfAWidenedRangeAtOnce) {
  Study study(kSquare + search(1));
  for (int i = 0; i < 24; ++i) {
    const Table params{{"x", i / 50.0}, {"y", (i * 7 % 24) / 23.0}};
    study.recall(params, {Kind::kCompleted, {std::abs(i - 10.0)}});
  }
  const Table next = study.run(bowl, 1).at(0);
  EXPECT_GE(at(next, "x"), 0.75);
  EXPECT_NEAR(at(next, "y"), 22 / 23.0, 1e-9);  // The best trial has this value.
}

TEST_P(EveryModel, KeepsLearningFromAHistoryPastItsLimits) {
  Study study(kSquare + search(10));
  for (const Table& params :
       Study(kSquare + "search = { sampler = 'random', trials = 21000 }").run(bowl, 1))
    study.recall(params, bowl(params));
  EXPECT_GT(share_of_last(study.run(bowl, 1), 10, is_near), 0.3);
}

TEST_P(EveryModel, KeepsItsBestResultsAmongVeryManyIntegers) {
  Study study(
      "params = { x = { min = 1, max = 5000, log = true }, y = { mean = 9, std = 30, step = 1 } "
      "}\n" +
      search(60));
  const auto loss = [](const Table& params) {
    return std::abs(std::log(at(params, "x") / 4)) + (std::abs(at(params, "y")) / 20);
  };
  const auto all =
      study.run([&](const Table& params) { return Result{Kind::kCompleted, {loss(params)}}; }, 1);
  EXPECT_GT(share_of_last(all, 30, [&](const Table& params) { return loss(params) < 1; }), 0.3);
}

TEST_P(EveryModel, LetsGoOfACategoryThatWasRemoved) {
  for (const std::string left : {"['b']", "['b', 'c']"}) {
    Study study(
        fmt::format("params = {{ x = {{ min = 0.0, max = 1.0 }}, o = {} }}\n{}", left, search(40)));
    for (int i = 0; i < 50; ++i)
      study.recall({{"x", i / 50.0}, {"o", "a"}}, {Kind::kCompleted, {std::abs((i / 50.0) - 0.1)}});
    const auto loss = [](const Table& params) { return 1 + std::abs(at(params, "x") - 0.9); };
    const auto all =
        study.run([&](const Table& params) { return Result{Kind::kCompleted, {loss(params)}}; }, 1);
    EXPECT_GE(share_of_last(all, 15, [&](const Table& params) { return loss(params) < 1.4; }), 0.6)
        << left;
  }
}

TEST_P(EveryModel, KeepsMovingWithManyObjectives) {
  std::string objectives;
  for (int i = 0; i < 8; ++i) objectives += fmt::format("{{ metric = 'm{}', goal = 'min' }},", i);
  const auto function = [](const Table& params) {
    Result result{Kind::kCompleted};
    for (int i = 0; i < 8; ++i)
      result.losses.push_back(std::hypot(at(params, "x") - 0.5 - (0.4 * std::cos(i)),
                                         at(params, "y") - 0.5 - (0.4 * std::sin(i))));
    return result;
  };
  std::set<std::pair<int, int>> cells;
  for (const Table& params : Study(kSquare + search(60), "[" + objectives + "]").run(function, 1)) {
    cells.emplace(at(params, "x") * 50, at(params, "y") * 50);
  }
  EXPECT_GT(cells.size(), 45);
}

TEST_P(EveryModel, CoversAParetoFront) {
  // The front is y = 0, for any x.
  const auto function = [](const Table& params) {
    const double worse = 1 + (5 * at(params, "y"));
    return Result{Kind::kCompleted,
                  {at(params, "x"), worse * (1 - std::sqrt(at(params, "x") / worse))}};
  };
  Study study(kSquare + search(120),
              "[{ metric = 'a', goal = 'min' }, { metric = 'b', goal = 'min' }]");
  std::set<int> fifths;
  for (const Table& params : study.run(function, 4)) {
    if (at(params, "y") < 0.02) fifths.insert(static_cast<int>(at(params, "x") * 4.999));
  }
  EXPECT_GE(fifths.size(), 4);
}

INSTANTIATE_TEST_SUITE_P(Search, EveryModel, ::testing::Values("tpe", "gp"),
                         [](const auto& test) { return test.param; });

TEST(Pareto, FrontsHoldWhatOnlyEarlierOnesBeat) {
  space::Random random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<Losses> all(30, Losses(1 + random.below(3)));
    for (Losses& losses : all)
      std::ranges::generate(losses, [&] { return static_cast<double>(random.below(4)); });
    std::vector<Losses> left = all;
    for (const auto& front : pareto_fronts(all, all.size())) {
      const auto is_beaten = [&, rivals = left](const Losses& one) {
        return std::ranges::any_of(rivals, [&](const Losses& other) {
          return other != one && std::ranges::equal(other, one, std::less_equal());
        });
      };
      for (const std::size_t one : front) ASSERT_FALSE(is_beaten(all[one]));
      ASSERT_EQ(std::erase_if(left, std::not_fn(is_beaten)), front.size());
    }
    ASSERT_THAT(left, IsEmpty());
  }
}

TEST(ExpectedImprovement, HasTheRightValuesAndSlopes) {
  space::Random random(0);
  const ExpectedImprovement single(std::array{Losses{0}}, random);
  std::array<ExpectedImprovement::NormalLoss, 1> centred{{{0, 2}}};
  EXPECT_NEAR(std::exp(single.log_expected(centred)), 2 * 0.3989423, 1e-6);
  // A sure result adds the area that it alone dominates.
  const ExpectedImprovement pair(std::array{Losses{0, 4}, Losses{4, 0}}, random);
  std::array<ExpectedImprovement::NormalLoss, 2> sure{{{1, 1e-6}, {2, 1e-6}}};
  EXPECT_NEAR(std::exp(pair.log_expected(sure)), 6, 1e-4);
  for (const double mean : {-3.0, 0.5, 24.99, 25.01, 300.0}) {
    const auto value = [&](double more, double wider) {
      std::array<ExpectedImprovement::NormalLoss, 2> guesses{{{mean + more, 1 + wider}, {3, 2}}};
      return std::pair(pair.log_expected(guesses), guesses[0]);
    };
    const auto slopes = value(0, 0).second;
    EXPECT_NEAR((value(1e-5, 0).first - value(-1e-5, 0).first) / 2e-5 / slopes.by_mean, 1, 1e-3)
        << mean;
    EXPECT_NEAR((value(0, 1e-5).first - value(0, -1e-5).first) / 2e-5, slopes.by_deviation,
                1e-3 * (1 + (mean * mean)))
        << mean;
  }
}

}  // namespace
}  // namespace winnow::search
