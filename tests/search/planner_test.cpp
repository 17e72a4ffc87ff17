// Whole searches on made-up learning curves. Each figure is a mean over a few seeds.
#include <fmt/core.h>

#include "base/text.h"
#include "support/checks.h"
#include "support/replay.h"
#include "support/sweeps.h"

namespace winnow::search {
namespace {

using test::Replay;
using test::Training;

constexpr int kSteps = 40;
constexpr int kSeeds = 6;
constexpr const char* kAuto = "early_stop.type = 'auto'\n";
constexpr const char* kBox =
    "params = { a = { min = 0.0, max = 1.0 }, b = { min = 0.0, max = 1.0 }, c = { min = 0.0, max = "
    "1.0 }, d = { min = 0.0, max = 1.0 } }\n";

double number(const Table& params, std::string_view name) {
  return Value(params)[name].number().value_or(0);
}

double bowl(const Table& params) {
  double sum = 0;
  for (const char* name : {"a", "b", "c", "d"}) sum += std::pow(number(params, name) - 0.3, 2);
  return sum;
}

Training curve_of(int steps, const std::function<double(double share)>& loss_at) {
  Training training;
  for (int step = 1; step <= steps; ++step)
    training.reports.push_back({loss_at(static_cast<double>(step) / steps)});
  return training;
}

Training falls_to_the_bowl(const Table& params, std::int64_t /*repeat*/) {
  return curve_of(kSteps,
                  [&](double share) { return bowl(params) + (0.1 / std::sqrt(share)) - 0.1; });
}

struct Figures {
  double best = 0;
  double configs = 0;
  double attempts = 0;
  double steps = 0;
  double most_steps = 0;
  double least_steps = INFINITY;
};

config::Sweep sweep_with(const std::string& toml, int seed = 0) {
  const bool has_objective = toml.find("objective") != std::string::npos;
  return test::sweep_of(
      fmt::format("command = 'x'\nsearch.seed = {}\n{}\n{}", seed,
                  has_objective ? "" : "objective = { metric = 'loss', goal = 'min' }", toml));
}

double best_of(const Replay& replay) {
  double best = INFINITY;
  for (const auto& [id, trial] : replay.trials) {
    if (trial.state == State::kCompleted && number(trial.training.metrics, "cost") <= 0)
      best = std::min(best, trial.training.reports.back()[0]);
  }
  return best;
}

Figures measure(const std::string& toml, const Replay::Script& script, std::size_t in_flight = 1,
                bool has_checkpoints = true, const std::vector<EarlierSweep>& earlier = {}) {
  Figures figures;
  for (int seed = 0; seed < kSeeds; ++seed) {
    config::Sweep sweep = sweep_with(toml, seed);
    sweep.search.earlier = earlier;
    const Replay replay(sweep, script, in_flight, has_checkpoints);
    const auto steps = static_cast<double>(replay.steps);
    figures.best += best_of(replay) / kSeeds;
    figures.configs += static_cast<double>(replay.trials.size()) / kSeeds;
    for (const auto& [id, trial] : replay.trials)
      figures.attempts += static_cast<double>(trial.attempts) / kSeeds;
    figures.steps += steps / kSeeds;
    figures.most_steps = std::max(figures.most_steps, steps);
    figures.least_steps = std::min(figures.least_steps, steps);
  }
  return figures;
}

TEST(Planner, FindsMoreWithinTheSameStepsAndKeepsToThem) {
  const std::string sweep = std::string(kBox) + "search.trainings = 8\n";
  const double without = measure(sweep, falls_to_the_bowl).best;
  for (const std::size_t in_flight : {1U, 4U, 32U}) {
    for (const bool has_checkpoints : {true, false}) {
      const Figures figures = measure(sweep + kAuto, falls_to_the_bowl, in_flight, has_checkpoints);
      EXPECT_LT(figures.best, without / 2) << in_flight << " " << has_checkpoints;
      EXPECT_LE(figures.most_steps, 8.5 * kSteps) << in_flight << " " << has_checkpoints;
      EXPECT_GE(figures.least_steps, 6.9 * kSteps) << in_flight << " " << has_checkpoints;
    }
  }
}

TEST(Planner, FinishesATrialOnTheSmallestBudgets) {
  for (const int trainings : {1, 2, 3}) {
    for (const std::size_t in_flight : {1U, 4U}) {
      const Figures figures =
          measure(fmt::format("{}{}search.trainings = {}", kBox, kAuto, trainings),
                  falls_to_the_bowl, in_flight);
      EXPECT_TRUE(std::isfinite(figures.best));
      EXPECT_LE(figures.most_steps, (trainings + 0.5) * kSteps) << trainings << " " << in_flight;
    }
  }
}

TEST(Planner, WaitsLongerWhereEarlyStepsSayNothing) {
  const auto is_late = [](const Table& params, std::int64_t /*repeat*/) {
    space::Random random(space::key_of(params).low);
    return curve_of(kSteps, [&](double share) {
      return share < 0.4 ? 3 + (0.01 * random.unit()) : bowl(params);
    });
  };
  const std::string sweep = std::string(kBox) + "search.trainings = 16\n";
  const Figures late = measure(sweep + kAuto, is_late);
  const Figures early = measure(sweep + kAuto, falls_to_the_bowl);
  EXPECT_LT(late.configs, early.configs * 0.7);
  EXPECT_LT(late.best, 0.03);
}

TEST(Planner, ResumesLessWhereTrialsStartOver) {
  const std::string sweep = std::string(kBox) + kAuto + "search.trainings = 12";
  const Figures cheap = measure(sweep, falls_to_the_bowl, 1, true);
  const Figures dear = measure(sweep, falls_to_the_bowl, 1, false);
  EXPECT_LT(dear.attempts - dear.configs, cheap.attempts - cheap.configs);
}

TEST(Planner, ABudgetOfTrialsTakesFarFewerStepsForMuchTheSameResult) {
  const std::string sweep = std::string(kBox) + "search.trials = 25\n";
  const Figures figures = measure(sweep + kAuto, falls_to_the_bowl);
  EXPECT_NEAR(figures.configs, 25, 1e-9);
  EXPECT_LT(figures.steps, 25 * kSteps / 2);
  EXPECT_LT(figures.best, 0.03);
}

TEST(Planner, SpendsWhatASmallSpaceLeavesOnTheTrialsThatItStopped) {
  const auto crosses = [](const Table& params, std::int64_t /*repeat*/) {
    return curve_of(kSteps, [&](double share) {
      return share < 0.9 ? 9 + number(params, "x") : 8 - number(params, "x");
    });
  };
  const std::string sweep =
      std::string(kAuto) + "params.x = [1, 2, 3, 4, 5, 6, 7, 8]\nsearch.trainings = 8";
  EXPECT_EQ(measure(sweep, crosses).best, 0);
}

TEST(Planner, FindsALengthThatAParameterSets) {
  for (const char* name : {"epochs", "rounds_of_it"}) {
    const auto script = [&](const Table& params, std::int64_t /*repeat*/) {
      const auto epochs = static_cast<int>(number(params, name));
      return curve_of(epochs, [&](double share) {
        return std::pow(number(params, "x") - 0.3, 2) + (1 / (share * epochs));
      });
    };
    const Figures figures =
        measure(fmt::format("{}params = {{ x = {{ min = 0.0, max = 1.0 }}, {} = {{ min = 10, max = "
                            "70 }} }}\nsearch.trainings = 14",
                            kAuto, name),
                script);
    EXPECT_NEAR(figures.steps, 13.5 * kSteps, kSteps) << name;
    EXPECT_LT(figures.best, 0.025) << name;
  }
}

TEST(Planner, WorksUnderEverySamplerAndWithStrata) {
  for (const char* more :
       {"search.sampler = 'random'", "search.sampler = 'sobol'", "search.sampler = 'tpe'",
        "params.e = { values = ['u', 'v'], grid = true }"}) {
    const std::string box =
        "params.a = { min = 0.0, max = 1.0 }\nparams.b = { min = 0.0, max = 1.0 }\n";
    const std::string toml = box + more + "\nsearch.trainings = 8\n";
    const Figures figures = measure(toml + kAuto, falls_to_the_bowl);
    EXPECT_LT(figures.best, measure(toml, falls_to_the_bowl).best) << more;
    EXPECT_LE(figures.most_steps, 8.5 * kSteps) << more;
  }
}

TEST(Planner, CountsRepeatsInTheBudget) {
  const config::Sweep sweep =
      sweep_with(std::string(kBox) + kAuto + "search.trainings = 15\nsearch.repeats = 3");
  const Replay replay(sweep, falls_to_the_bowl, 2, true);
  std::map<ConfigId, std::vector<State>> states;
  for (const auto& [id, trial] : replay.trials)
    states[trial.choice.config.id].push_back(trial.state);
  for (const auto& [config, all] : states) {
    EXPECT_THAT(all, ::testing::AnyOf(
                         ElementsAre(State::kPruned),
                         ElementsAre(State::kCompleted, State::kCompleted, State::kCompleted)));
  }
  EXPECT_GT(states.size(), 10);
  EXPECT_LE(replay.steps, 15.5 * kSteps);
}

TEST(Planner, CoversMoreOfAFrontWithinTheSameSteps) {
  const auto script = [](const Table& params, std::int64_t /*repeat*/) {
    Training training;
    const double off =
        std::pow(number(params, "b") - 0.3, 2) + std::pow(number(params, "c") - 0.6, 2);
    for (int step = 1; step <= kSteps; ++step)
      training.reports.push_back(
          {number(params, "a") + (3 * off) + (0.1 / step), 1 - number(params, "a") + (3 * off)});
    return training;
  };
  const auto distance_from_front = [&](const char* more) {
    double sum = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const config::Sweep sweep =
          sweep_with(fmt::format("objective = [{{ metric = 'y', goal = 'min' }}, {{ metric = 'z', "
                                 "goal = 'min' }}]\n{}{}search.trainings = 10",
                                 kBox, more),
                     seed);
      const Replay replay(sweep, script, 1, true);
      for (const double at : {0.1, 0.3, 0.5, 0.7, 0.9}) {
        double nearest = INFINITY;
        for (const Replay::Completion& completion : replay.completions) {
          const std::vector<double>& last =
              replay.trials.at(completion.trial).training.reports.back();
          nearest = std::min(nearest, std::max(last[0] - at, last[1] - (1 - at)));
        }
        sum += nearest;
      }
    }
    return sum;
  };
  EXPECT_LT(distance_from_front(kAuto), distance_from_front(""));
}

TEST(TimeBudget, GoesToWhatIsCheapAndEndsWithTheWinnerFinished) {
  const auto script = [](const Table& params, std::int64_t repeat) {
    Training training = falls_to_the_bowl(params, repeat);
    training.pace = std::pow(100, number(params, "e"));
    return training;
  };
  const std::string sweep =
      replace_all(kBox, "{ a", "{ e = { min = 0.0, max = 1.0 }, a") + "search.time = '4h'\n";
  // A training takes 860 s on average, so a search that is blind to that has 17 of them.
  EXPECT_GT(measure(sweep + "search.trials = 80", script).configs, 24);
  EXPECT_LT(measure(sweep + "search.trials = 80\n" + kAuto, script).best, 0.02);
}

TEST(Asha, StopsNothingInTheFirstNinthUnlessToldTo) {
  for (const auto& [keys, earliest] :
       {std::pair("", 9U), {"early_stop.max_step = 27", 3U}, {"early_stop.min_step = 1", 1U}}) {
    const config::Sweep sweep = sweep_with(
        fmt::format("{}search.trainings = 10\nearly_stop.type = 'asha'\n{}", kBox, keys));
    const Replay replay(sweep, falls_to_the_bowl, 4, true);
    std::size_t least = kSteps;
    for (const auto& [id, trial] : replay.trials) least = std::min(least, trial.step);
    EXPECT_EQ(least, earliest);
    EXPECT_LE(replay.steps, 10 * kSteps);
    EXPECT_GT(replay.steps, 9 * kSteps);
  }
}

Training ends_in_the_bowl(const Table& params, std::int64_t /*repeat*/) {
  return {{{bowl(params)}}};
}

TEST(Prior, AGoodBaselineHelpsAndAPoorOneFades) {
  const std::string sweep = std::string(kBox) + "search.trials = ";
  const std::string good = "\nsearch.baseline = { a = 0.4, b = 0.2, c = 0.35, d = 0.4 }";
  const std::string poor = "\nsearch.baseline = { a = 0.9, b = 0.9, c = 0.8, d = 0.9 }";
  EXPECT_LT(measure(sweep + "9" + good, ends_in_the_bowl).best, 0.03);
  EXPECT_LT(measure(sweep + "29" + poor, ends_in_the_bowl).best, 0.002);
}

TEST(Prior, AnEarlierSweepHelpsAndAMisleadingOneIsDropped) {
  EarlierSweep alike;
  EarlierSweep opposite;
  const config::Sweep box = sweep_with(std::string(kBox) + "search.trials = 1");
  for (int i = 0; i < 40; ++i) {
    const Table params = box.space.sample(7, i).params;
    alike.push_back({params, bowl(params) + (0.2 * number(params, "a"))});
    opposite.push_back({params, -bowl(params)});
  }
  const std::string sweep = std::string(kBox) + "search.trials = ";
  EXPECT_LT(measure(sweep + "8", ends_in_the_bowl, 1, true, {alike}).best,
            measure(sweep + "8", ends_in_the_bowl).best / 3);
  EXPECT_LT(measure(sweep + "35", ends_in_the_bowl, 1, true, {opposite}).best, 0.003);
}

TEST(Requirement, TheSearchFindsTheBestThatMeetsIt) {
  // The best that meets it is 0.25, at a = 0.8.
  const auto script = [](const Table& params, std::int64_t repeat) {
    Training training = falls_to_the_bowl(params, repeat);
    training.metrics = {{"cost", 0.8 - number(params, "a")}};
    return training;
  };
  const std::string sweep = std::string(kBox) + "search.trainings = 30\n";
  const std::string requirement = "search.require = 'cost <= 0'\n";
  EXPECT_GT(measure(sweep, script).best, 0.4);
  EXPECT_LT(measure(sweep + requirement, script).best, 0.27);
  EXPECT_LT(measure(sweep + requirement + kAuto, script).best, 0.28);
}

TEST(Sampler, MakesNoNearCopiesOfAnOptimumInACorner) {
  const config::Sweep sweep = sweep_with(
      "params = { a = { min = 0.0, max = 1.0 }, b = { min = 0.0, max = 1.0 } }\nsearch.trials = "
      "50");
  const auto plane = [](const Table& params, std::int64_t /*repeat*/) {
    return Training{{{number(params, "a") - (3 * number(params, "b"))}}};
  };
  const Replay replay(sweep, plane, 1, true);
  EXPECT_EQ(best_of(replay), -3);
  const auto is_near = [](const auto& entry) {
    return entry.second.training.reports[0][0] < -2.97;
  };
  EXPECT_LE(std::ranges::count_if(replay.trials, is_near), 12);
}

TEST(Sampler, DoesNotWriteOffTheBetterCategoryUnderEarlyStopping) {
  const auto script = [](const Table& params, std::int64_t /*repeat*/) {
    const double level = (0.1 * std::pow(std::log10(number(params, "lr")) + 2.5, 2)) +
                         (2 / number(params, "width")) +
                         (Value(params)["optimizer"] == "sgd" ? 0.1 : 0);
    space::Random random(space::key_of(params).low);
    return curve_of(
        9, [&](double share) { return level + (1 / (9 * share)) + (0.02 * random.unit()); });
  };
  for (int seed = 0; seed < kSeeds; ++seed) {
    const config::Sweep sweep = sweep_with(R"(
search.trials = 80
early_stop = { type = 'asha', max_step = 9 }
[params]
lr = { min = 1e-5, max = 0.5, log = true }
width = [16, 64, 256, 1024]
optimizer = ['adam', 'sgd']
momentum = { min = 0.5, max = 0.99, when = "optimizer == 'sgd'" })",
                                           seed);
    const auto has_adam = [](const auto& entry) {
      return Value(entry.second.choice.config.params)["optimizer"] == "adam";
    };
    EXPECT_GE(std::ranges::count_if(Replay(sweep, script, 4, true).trials, has_adam), 40) << seed;
  }
}

TEST(Sampler, WalksAFiniteSpaceInOrderOnlyIfEveryPointIsTrainedInFull) {
  const std::string grid = "params.x = { min = 1, max = 20 }\n";
  EXPECT_EQ(sweep_with(grid).search.method, Method::kGrid);
  for (const char* more : {kAuto, "early_stop.type = 'asha'", "search.time = '1h'"})
    EXPECT_EQ(sweep_with(grid + more).search.method, Method::kGp) << more;
}

}  // namespace
}  // namespace winnow::search
