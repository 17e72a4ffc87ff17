#include "space/space.h"

#include <set>

#include "space/expression.h"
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
      seen.insert(spell(whole.sample(random)));
      const Value value = real.sample(random);
      ASSERT_TRUE(real.contains(value));
      if (value.number() < (log ? 1e-3 : 0.05)) ++below_middle;
    }
    EXPECT_THAT(seen, ElementsAre("1", "2", "3", "4", "5", "6"));
    EXPECT_NEAR(below_middle, 1000, 100);
  }
}

TEST(Space, TheLastParameterChangesFastest) {
  const Space space{{{"a", Domain(List{1, 2})}, {"b", Domain(List{"x", "y", "z"})}}};
  EXPECT_EQ(space.grid_point(1), (Table{{"a", 1}, {"b", "y"}}));
  EXPECT_EQ(space.grid_point(5), (Table{{"a", 2}, {"b", "z"}}));
  EXPECT_EQ(space.grid_point(6), std::nullopt);
}

TEST(Space, ASampleDoesNotDependOnOtherParameters) {
  const Parameter rate{"lr", Domain(Range{0.0, 1.0})};
  const Space alone{{rate}};
  const Space second{{{"depth", Domain(List{1, 2, 3})}, rate}};
  for (int i = 0; i < 20; ++i) EXPECT_EQ(alone.sample(7, i)[0], second.sample(7, i)[1]);
  EXPECT_NE(alone.sample(7, 0), alone.sample(8, 0));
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
