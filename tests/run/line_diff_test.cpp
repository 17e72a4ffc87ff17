#include "run/line_diff.h"

#include "support/checks.h"

namespace winnow::run {
namespace {

TEST(LineDiff, ShowsOnlyTheLinesThatDiffer) {
  EXPECT_THAT(diff_lines("a\nb\nc\nd\ne\n", "a\nB\nc\ne\nf\n"),
              ElementsAre("- 2: b", "+ 2: B", "- 4: d", "+ 5: f"));
  EXPECT_THAT(diff_lines("a", "a"), IsEmpty());
  EXPECT_THAT(diff_lines("a", "\xff"), IsEmpty());
  EXPECT_THAT(diff_lines("a", "HF_TOKEN: 'x'"),
              ElementsAre("- 1: a", "+ 1: (a line with a secret)"));
  EXPECT_EQ(diff_lines("", std::string(1000, '\n')).back(), "...");
}

}  // namespace
}  // namespace winnow::run
