#include "space/space.h"

#include <set>

#include "space/grid.h"
#include "support/checks.h"

namespace winnow::space {
namespace {

TEST(Domain, StepsAreDecimal) {
  EXPECT_THAT(Domain(Range{0.8, 1.0, 0.1}).examples(10), ElementsAre(0.8, 0.9, 1.0));
  EXPECT_THAT(Domain(Range{.min = 1, .max = 10, .step = 4, .integer = true}).examples(10),
              ElementsAre(1, 5, 9));
  const Domain thousandths(Range{0.0, 1.0, 0.001});
  for (int i = 0; i <= 1000; ++i) ASSERT_EQ(thousandths.at(i), Value(i / 1000.0));
}

TEST(Domain, SamplesStayInsideAndReachBothEnds) {
  Random random(3);
  for (const bool log : {false, true}) {
    const Domain whole(Range{.min = 1, .max = 6, .log = log, .integer = true});
    const Domain real(Range{.min = 1e-5, .max = 0.1, .log = log});
    std::set<std::string> seen;
    int below_middle = 0;
    for (int i = 0; i < 2000; ++i) {
      seen.insert(to_text(whole.sample(random)));
      const Value value = real.sample(random);
      ASSERT_TRUE(real.find(value));
      if (value.number() < (log ? 1e-3 : 0.05)) ++below_middle;
    }
    EXPECT_THAT(seen, ElementsAre("1", "2", "3", "4", "5", "6"));
    EXPECT_NEAR(below_middle, 1000, 100);
  }
}

std::vector<double> draws(const Range& range) {
  const Domain domain(range);
  Random random(4);
  std::vector<double> all(20'000);
  for (double& one : all) {
    const Value value = domain.sample(random);
    EXPECT_EQ(domain.find(value), value);
    one = value.number().value_or(0);
  }
  std::ranges::sort(all);
  return all;
}

// Positions 3,173, 10,000 and 16,827 are the median and one deviation to either side.
TEST(Domain, NormalDrawsHaveTheirQuantiles) {
  const auto plain = draws({.min = {}, .max = {}, .mean = 5, .deviation = 2});
  EXPECT_NEAR(plain[3173], 3, 0.1);
  EXPECT_NEAR(plain[16'827], 7, 0.1);
  const auto logs = draws({.min = {}, .max = {}, .log = true, .mean = 1e-3, .deviation = 1});
  EXPECT_NEAR(logs[10'000], 1e-3, 4e-5);
  EXPECT_NEAR(logs[16'827], 2.718e-3, 1.2e-4);
  const auto half = draws({.min = 5, .max = {}, .mean = 5, .deviation = 2});
  EXPECT_GT(half[0], 5);  // The draws are cut off, not piled up at the end.
  EXPECT_NEAR(half[13'654], 7, 0.1);
  const auto far = draws({.min = 20, .max = {}, .mean = 0, .deviation = 1});
  EXPECT_NEAR(far[10'000], 20 + (0.693 / 20), 0.002);
}

TEST(Domain, NormalStepsCountFromMinOrZero) {
  const auto tenths = draws({.min = {}, .max = {}, .step = 0.1, .mean = 0.27, .deviation = 0.2});
  EXPECT_EQ(tenths[10'000], 0.3);
  EXPECT_EQ(tenths[3173], 0.1);
  EXPECT_LT(tenths[0], 0);
  EXPECT_EQ(
      draws({.min = 3, .max = {}, .step = 4, .integer = true, .mean = 20, .deviation = 5})[10'000],
      19);
  EXPECT_EQ(draws({.min = {},
                   .max = {},
                   .step = 8,
                   .log = true,
                   .integer = true,
                   .mean = 8,
                   .deviation = 2})[0],
            8);
}

TEST(Domain, WeightsOfEqualValuesAddUp) {
  const Domain domain(List{1, "never", 2, 1.0}, {1, 0, 1, 2});
  EXPECT_THAT(domain.examples(9), ElementsAre(1, 2));
  EXPECT_EQ(domain.quantile(0.74), Value(1));
  EXPECT_EQ(domain.quantile(0.76), Value(2));
}

TEST(Random, APermutationHasEveryNumberOnce) {
  for (const std::int64_t size : {1, 2, 63, 64, 65, 1000}) {
    std::set<std::int64_t> seen;
    for (std::int64_t index = 0; index < size; ++index) seen.insert(permuted(index, size, 5));
    EXPECT_EQ(std::ssize(seen), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
  EXPECT_NE(permuted(0, INT64_MAX, 1), permuted(0, INT64_MAX, 2));
}

TEST(Space, TheLastParameterChangesFastest) {
  const Space space({{"a", Domain(List{1, 2})}, {"b", Domain(List{"x", "y", "z"})}});
  Grid grid(space, "0,2");
  for (const Table& point : {Table{{"a", 1}, {"b", "z"}}, Table{{"a", 2}, {"b", "x"}}}) {
    EXPECT_EQ(grid.next().value_or(Candidate()).params, point);
  }
  EXPECT_EQ(grid.position(), "1,0");
}

TEST(Space, ASampleDoesNotDependOnOtherParameters) {
  const Parameter rate{"lr", Domain(Range{0.0, 1.0})};
  const Space alone({rate});
  const Space second({{"depth", Domain(List{1, 2, 3})}, rate});
  for (int i = 0; i < 20; ++i)
    EXPECT_EQ(alone.sample(7, i).params[0], second.sample(7, i).params[1]);
  EXPECT_NE(alone.sample(7, 0).params, alone.sample(8, 0).params);
}

const Table kValues{{"x", 3},           {"batch-size", 64}, {"model.lr", 0.1}, {"order", "asc"},
                    {"odd name", true}, {"absent", {}},     {"e", 6.0708e-301}};

Expression parse(std::string_view text) {
  std::vector<std::string> names;
  for (const auto& entry : kValues) names.push_back(entry.first);
  return {text, names};
}

TEST(Expression, ReadsAsAPythonUserExpects) {
  EXPECT_EQ(parse("x / 2").evaluate(kValues), Value(1.5));
  EXPECT_EQ(parse("batch-size - x").evaluate(kValues), Value(61));
  for (const char* text : {"model.lr == 0.1", "order == 'asc'", "order == \"asc\"", "`odd name`",
                           "x in (1, 3) and not x > 3", "absent is null", "e == 6.0708e-301",
                           "`odd name` == True", "x between 1 and 5", "ln(x) > 1"}) {
    EXPECT_TRUE(parse(text).holds(kValues)) << text;
  }
  EXPECT_FALSE(parse("absent > 1").holds(kValues));
}

TEST(Expression, TrapsAreErrorsThatSayWhatToWrite) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 < x < 5", "a < x and x < b"},        {"x > 1 || x < 0", "write 'or'"},
      {"absent == None", "is null"},           {"log(x) > 1", "ln() or log10()"},
      {"random() > 0", "same answer"},         {"batch-sise > 1", "did you mean 'batch-size'"},
      {"order == desc", "text needs quotes"},  {"x ** 2", "pow(a, b)"},
      {"(select 1)", "unknown name 'select'"}, {"x; drop table t", "';' has no meaning"},
      {"x >", "not a valid expression"},       {std::string(20'000, '('), "at most"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { parse(one.first); }), HasSubstr(one.second));
}

}  // namespace
}  // namespace winnow::space
