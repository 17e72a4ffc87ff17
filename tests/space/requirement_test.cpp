#include "space/requirement.h"

#include <cmath>

#include "support/checks.h"

namespace winnow::space {
namespace {

Requirement requirement_of(std::string_view text) {
  return {text, std::array<std::string, 1>{"batch-size"}};
}

TEST(Requirement, TakesEveryOtherNameForAMetric) {
  EXPECT_THAT(requirement_of("abs(val.loss) < batch-size and `top 5` > 0.5").metrics(),
              ElementsAre("val.loss", "top 5"));
  EXPECT_THAT(refusal([] { requirement_of("latency"); }), HasSubstr("is not a condition"));
  EXPECT_THAT(refusal([] { requirement_of("1 < ms < 2"); }), HasSubstr("do not chain"));
}

TEST(Requirement, MeasuresHowFarEachInequalityIsFromHolding) {
  const Requirement requirement = requirement_of(
      "ms / batch-size < 20 and 0.9 <= acc and acc >= 1 - 0.5 and (ms < 1 or ms > 9) and not acc > "
      "0");
  EXPECT_THAT(requirement.excesses({{"batch-size", 2}}, {{"ms", 50.0}, {"acc", 0.9}}),
              ElementsAre(5, 0, ::testing::DoubleEq(-0.4), -1, 1));
}

TEST(Requirement, IsNotMetWithoutAValue) {
  const Requirement requirement = requirement_of("ms < 20");
  EXPECT_TRUE(requirement.holds({}, {{"ms", 1.0}}));
  for (const Table& metrics : {Table(), Table{{"ms", NAN}}, Table{{"ms", Value()}}}) {
    EXPECT_FALSE(requirement.holds({}, metrics));
    EXPECT_TRUE(std::isnan(requirement.excesses({}, metrics)[0]));
  }
}

}  // namespace
}  // namespace winnow::space
