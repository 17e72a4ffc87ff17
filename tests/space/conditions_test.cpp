// These tests compare spaces with conditions, derived values, zips and constraints to enumeration.
#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.h"
#include "search/search.h"
#include "space/grid.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::space {
namespace {

config::Sweep sweep_with(const std::string& params, const std::string& search = "") {
  return test::sweep_of("command = 'x'\n[params]\n" + params + "\n[search]\n" + search);
}

std::vector<std::string> all_of(const config::Sweep& sweep) {
  std::vector<std::string> points;
  std::set<Digest> tried;
  for (search::Search search(sweep.space, sweep.search); search.remaining() > 0;) {
    const auto proposal = search.next([&](const Digest& key) { return !tried.insert(key).second; });
    if (!proposal) continue;
    EXPECT_TRUE(sweep.space.contains(proposal->params));
    points.push_back(replace_all(to_json(proposal->params), "\"", ""));
  }
  return points;
}

TEST(Conditions, AnAbsentParameterMultipliesNothing) {
  const auto sweep = sweep_with(
      "o = ['adam', 'sgd']\nm = { values = [1, 2], when = \"o == 'sgd'\" }\n"
      "n = { value = 7, when = 'm > 1' }");
  EXPECT_THAT(all_of(sweep), ElementsAre("{o:adam}", "{o:sgd,m:1}", "{o:sgd,m:2,n:7}"));
  EXPECT_EQ(sweep.space.size(), 3);
  EXPECT_FALSE(sweep.space.contains({{"o", "adam"}, {"m", 1}}));
  EXPECT_FALSE(sweep.space.contains({{"o", "sgd"}}));
}

TEST(Conditions, DerivedValuesHaveTheTypesThatPythonWouldGive) {
  EXPECT_THAT(all_of(sweep_with(
                  "a = 6\nl = { value = [1] }\nb = { expr = 'pow(2, a)' }\nc = { expr = 'a / 4' }\n"
                  "d = { expr = 'floor(c)' }\ne = { expr = 'a > 5' }\nf = { expr = 'l' }\n"
                  "g = { expr = \"case when e and a > 1 then 5 else 0 end\" }\nh = { expr = "
                  "'pow(a, -1) < 1' }")),
              ElementsAre("{a:6,l:[1],b:64,c:1.5,d:1,e:true,f:[1],g:5,h:true}"));
}

TEST(Conditions, ABooleanStaysOneInParenthesesAndBranches) {
  EXPECT_THAT(all_of(sweep_with(
                  "a = 6\nb = { expr = '(a > 5)' }\nc = { expr = 'iif(a > 7, true, false)' }\n"
                  "d = { expr = '(a > 5) + (a > 4)' }\ne = { expr = '(a)' }")),
              ElementsAre("{a:6,b:true,c:false,d:2,e:6}"));
}

TEST(Conditions, ZippedListsKeepTheirRepeats) {
  const auto sweep =
      sweep_with("m = ['a', 'b', 'b', 'b']\nk = [0, 1]\ns = [8, 8, 9, 9]", "zip = [['s', 'm']]");
  EXPECT_THAT(all_of(sweep), ElementsAre("{m:a,k:0,s:8}", "{m:a,k:1,s:8}", "{m:b,k:0,s:8}",
                                         "{m:b,k:1,s:8}", "{m:b,k:0,s:9}", "{m:b,k:1,s:9}"));
  EXPECT_FALSE(sweep.space.contains({{"m", "a"}, {"k", 0}, {"s", 9}}));
  EXPECT_THAT(sweep.warnings, IsEmpty());
}

TEST(Conditions, FirstIsFilledInAndNotRepeated) {
  EXPECT_THAT(all_of(sweep_with("g.a = [1, 2]\nb = { values = [1.0, 2.0], when = 'g.a = 2' }",
                                "first = [{ b = 2 }, { g.a = 2 }]")),
              ElementsAre("{g.a:2,b:2.0}", "{g.a:2,b:1.0}", "{g.a:1}"));
}

TEST(Conditions, AConstraintOnTheFirstParametersLeavesAHugeGridSmall) {
  std::string params;
  for (const char name : std::string("abcd"))
    params += fmt::format("{} = {{ min = 1, max = 1000 }}\n", name);
  for (const char* how : {"", "shuffle = true", "sampler = 'random'"}) {
    const auto sweep =
        sweep_with(params, fmt::format("{}\nmax_rejected = 5000\n"
                                       "constraints = ['a = 999 and b = 998 and c between 999 and "
                                       "1000 and coalesce(d, 0) < 4']",
                                       how));
    EXPECT_EQ(sweep.space.size(), 6);
    EXPECT_EQ(all_of(sweep).size(), 6) << how;
  }
}

TEST(Conditions, FirstIsFilledInWhereFewPointsPass) {
  const auto sweep =
      sweep_with("a = { min = 1, max = 1000 }\nb = { min = 1, max = 1000 }\nc = [1, 2]",
                 "constraints = ['a + b = 1999']\nfirst = [{ c = 2 }]");
  EXPECT_EQ(Value(sweep.search.first.at(0))["c"], Value(2));
}

TEST(Conditions, SteeredDrawsKeepTheirWeights) {
  const auto sweep =
      sweep_with("a = { values = [1, 2, 3], weights = [1, 3, 1e6] }\nx = { min = 0.0, max = 1.0 }",
                 "trials = 1\nconstraints = ['a < 3']");
  int twos = 0;
  for (int i = 0; i < 4000; ++i) twos += sweep.space.sample(0, i).params.at(0).second == 2 ? 1 : 0;
  EXPECT_NEAR(twos, 3000, 120);
}

struct Made {
  std::string params;
  std::vector<std::string> constraints;
};

Made make_space(Random& random) {
  const auto count = 2 + random.below(4);
  const auto condition = [&](std::uint64_t below) {
    constexpr auto kForms =
        std::to_array({"p{} < p{} + {}", "p{} = 1 or p{} > {}", "p{} > 0 and p{} < 1 + {}",
                       "coalesce(p{}, 0) + p{} <> {}", "p{} is null or p{} = {}",
                       "p{} < 3 and p{} = {} or p0 = 0"});
    const std::array numbers{random.below(below), random.below(below), random.below(3)};
    return fmt::format(fmt::runtime(kForms.at(random.below(kForms.size()))), numbers[0], numbers[1],
                       numbers[2]);
  };
  Made made;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string values = i > 0 && random.below(4) == 0
                                   ? fmt::format("expr = 'p{} + 1'", random.below(i))
                                   : fmt::format("min = 0, max = {}, step = 1", random.below(4));
    made.params +=
        fmt::format("p{} = {{ {}{} }}\n", i, values,
                    i > 0 && random.below(2) == 0 ? ", when = '" + condition(i) + "'" : "");
  }
  for (auto left = random.below(3); left > 0; --left) made.constraints.push_back(condition(count));
  return made;
}

TEST(Conditions, EveryWayThroughARandomSpaceFindsThePointsThatFilteringDoes) {
  for (std::int64_t seed = 0; seed < 200; ++seed) {
    Random random(seed, "conditions", 0);
    const Made made = make_space(random);
    const auto free = sweep_with(made.params);
    std::vector<std::string> expected;
    for (Grid grid(free.space); const auto point = grid.next();) {
      const auto excludes = [&](const std::string& text) {
        return Expression(text, free.space.names()).is_false(point->params);
      };
      if (std::ranges::none_of(made.constraints, excludes))
        expected.push_back(replace_all(to_json(point->params), "\"", ""));
    }
    const std::string constraints = "constraints = " + to_json(Value::list_of(made.constraints));
    const auto sweep = sweep_with(made.params, constraints);
    ASSERT_EQ(all_of(sweep), expected) << made.params << constraints;
    ASSERT_EQ(sweep.space.size(), std::ssize(expected)) << made.params << constraints;
    for (const char* how : {"\nshuffle = true", "\nsampler = 'random'"}) {
      ASSERT_THAT(all_of(sweep_with(made.params, constraints + how)),
                  ::testing::UnorderedElementsAreArray(expected))
          << made.params << constraints << how;
    }
  }
}

}  // namespace
}  // namespace winnow::space
