// These tests check what must hold for every sampler.
#include "search/search.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <set>

#include "base/text.h"
#include "support/checks.h"
#include "support/studies.h"

namespace winnow::search {
namespace {

using Kind = Result::Kind;
using test::Study;

const std::string kFinite = R"(
params.kind = ['a', 'b', 'c']
params.n = { min = 1, max = 9, log = true, when = "kind <> 'a'" }
params.m = { values = [1, 2, 4], weights = [1, 1, 8] }
params.tag = ['x', 'y', 'y']
params.area = { expr = 'n * m' }
search.zip = [['m', 'tag']]
search.constraints = ['area < 20']
)";

const std::string kWide = R"(
params.kind = ['a', 'b', { null = true }]
params.x = { min = 0.001, max = 1.0, step = 0.001, log = true }
params.y = { mean = 0, std = 1, min = -3.0, max = 3.0, step = 0.01, when = "kind = 'a'" }
params.n = { min = 1, max = 1000000000000 }
params.fixed = 7
search.constraints = ['x + coalesce(y, 0) < 0.9']
)";

// Returns an arbitrary outcome, but always the same for one configuration.
Result outcome_of(const Table& params) {
  space::Random random(space::key_of(params).low);
  const auto kind = static_cast<Kind>(random.below(5) < 3 ? 0 : 1 + random.below(2));
  const double scale = random.below(10) == 0 ? 1.7e308 : 1;
  return kind == Kind::kFailed ? Result{kind} : Result{kind, {scale * ((2 * random.unit()) - 1)}};
}

std::string all_keys(Study study, std::size_t in_flight) {
  std::string keys;
  for (const Table& params : study.run(outcome_of, in_flight)) keys += to_json(params);
  return keys;
}

class EverySampler : public ::testing::TestWithParam<Method> {
 protected:
  static Study study_of(const std::string& toml, std::int64_t trials, std::int64_t seed = 0) {
    return Study(fmt::format("{}\nsearch.sampler = '{}'\nsearch.trials = {}\nsearch.seed = {}",
                             toml, name_of(GetParam()), trials, seed));
  }
  static bool is_adaptive() { return Settings{GetParam()}.is_adaptive(); }
};

// A Study checks that each proposal is in the space, and new.
TEST_P(EverySampler, UsesUpAFiniteSpaceExactly) {
  for (const std::size_t in_flight : {1U, 8U, 100U}) {
    EXPECT_EQ(study_of(kFinite, 999).run(outcome_of, in_flight).size(), 47) << in_flight;
  }
}

TEST_P(EverySampler, SpendsItsBudgetWithoutWaitingForResults) {
  for (const std::size_t in_flight : {1U, 8U, 100U}) {
    EXPECT_EQ(study_of(kWide, 60).run(outcome_of, in_flight).size(), 60) << in_flight;
  }
}

TEST_P(EverySampler, RepeatsExactlyForOneSeed) {
  const std::string first = all_keys(study_of(kWide, 40), 1);
  EXPECT_EQ(all_keys(study_of(kWide, 40), 1), first);
  EXPECT_EQ(all_keys(study_of(kWide, 40, 1), 1) == first, GetParam() == Method::kGrid);
  EXPECT_EQ(all_keys(study_of(kWide, 40), 8) == first, !is_adaptive());
}

TEST_P(EverySampler, GoesOnAfterResumesAndFailedLookups) {
  for (std::int64_t seed = 0; seed < 10; ++seed) {
    const std::string toml =
        kFinite + "search.first = [{ m = 2 }, { kind = 'c', n = 3 }]\n" +
        (GetParam() == Method::kGrid && seed % 2 == 0 ? "search.shuffle = true" : "");
    Study study = study_of(toml, 999, seed);
    study.disturb(seed);
    const std::vector<Table> resumed = study.run(outcome_of, 1);
    ASSERT_EQ(resumed.size(), 47);
    EXPECT_EQ(Value(resumed[1])["n"], Value(3));
    if (is_adaptive()) continue;
    ASSERT_EQ(resumed, study_of(toml, 999, seed).run(outcome_of, 1)) << "seed " << seed;
  }
}

TEST_P(EverySampler, TakesResultsThatAreAllTheSameOrAllFailures) {
  for (const Result& result :
       {Result{Kind::kCompleted, {0}}, Result{Kind::kFailed}, Result{Kind::kPruned, {1}, 3}}) {
    EXPECT_EQ(study_of(kWide, 30).run([&](const Table&) { return result; }, 2).size(), 30);
  }
}

TEST_P(EverySampler, GivesEachValueOfAGridParameterAnEqualShare) {
  const std::string toml = R"(params.o = { values = ['a', 'b'], grid = true }
params.k = { values = [1, 2], grid = true, when = "o = 'b'" }
params.x = { min = 1, max = 1000 })";
  Study study = study_of(toml, 45);
  study.disturb(1);
  std::map<std::string, int> counts;
  for (const Table& params : study.run(outcome_of, 3))
    ++counts[to_text(Value(params)["o"]) + to_text(Value(params)["k"])];
  EXPECT_EQ(counts, (std::map<std::string, int>{{"anull", 15}, {"b1", 15}, {"b2", 15}}));
}

INSTANTIATE_TEST_SUITE_P(Search, EverySampler,
                         ::testing::Values(Method::kGrid, Method::kRandom, Method::kSobol,
                                           Method::kTpe, Method::kGp),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Search, RetracingManyOldDrawsDoesNotEndARandomSearch) {
  const space::Space space({{"x", space::Domain(space::Range{0.0, 1.0})}});
  ResumeState resume_state;
  resume_state.budget_used = 30'000;
  Search search(space, {Method::kRandom, 0, 30'001}, resume_state);
  int asked = 0;
  std::optional<Proposal> proposal;
  while (search.remaining() > 0)
    proposal = search.next([&](const Digest&) { return ++asked <= 30'000; });
  EXPECT_EQ(proposal.value_or(Proposal()).params, space.sample(0, 30'000).params);
}

TEST(Search, RandomDrawsEndWhenTheFewPointsOfALargeSpaceAreUsedUp) {
  // These constraints make the points too costly to count.
  std::string constraints = "'a = 100 * b'";
  for (int i = 0; i < 20; ++i) constraints += ", 'b > 0'";
  Study study(
      "params = { a = { min = 1, max = 400 }, b = { min = 1, max = 200 } }\n"
      "search = { sampler = 'random', trials = 99, constraints = [" +
      constraints + "] }");
  EXPECT_EQ(study.run(outcome_of, 1).size(), 4);
}

TEST(Search, AStratumWithoutAPointLeavesItsShareToTheOthers) {
  Study study(
      "params = { o = { values = ['a', 'b'], grid = true }, x = { min = 0.0, max = 1.0 } }\n"
      "search = { trials = 6, max_rejected = 100, constraints = [\"o = 'a' or x > 2\"] }");
  EXPECT_EQ(study.run(outcome_of, 1).size(), 6);
}

TEST(Search, SobolPutsOnePointInEachCell) {
  Study study(
      "params = { x = { min = 0.0, max = 8.0 }, c = 1, y = { min = 0.0, max = 8.0 } }\n"
      "search = { sampler = 'sobol', trials = 64, seed = 3 }");
  std::set<std::pair<int, int>> cells;
  for (const Value params : study.run(outcome_of, 1))
    cells.emplace(params["x"].or_empty<double>(), params["y"].or_empty<double>());
  EXPECT_EQ(cells.size(), 64);
}

TEST(Search, AModelsJobRunsOnlyWhereTheExecutorRunsIt) {
  const space::Space space({{"x", space::Domain(space::Range{0.0, 1.0})}});
  std::deque<std::function<void()>> jobs;
  Search search(space, {Method::kGp, 0, 9}, {}, [&](auto job) { jobs.push_back(std::move(job)); });
  const auto is_tried = [](const Digest&) { return false; };
  for (int again = 0; again < 3; ++again) EXPECT_FALSE(search.next(is_tried));
  EXPECT_TRUE(search.is_waiting());
  ASSERT_EQ(jobs.size(), 1);
  jobs[0]();
  EXPECT_TRUE(search.next(is_tried));
  EXPECT_EQ(jobs.size(), 1);  // Nothing is chosen ahead.
}

}  // namespace
}  // namespace winnow::search
