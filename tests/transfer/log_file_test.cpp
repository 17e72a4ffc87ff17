#include "transfer/log_file.h"

#include "base/number.h"
#include "base/text.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace winnow::transfer {
namespace {

TEST(LogFile, KeepsHeadAndTailWithinItsLimitAndCountsTheRest) {
  const test::Scratch scratch;
  const std::string path = scratch.path() + "/log";
  space::Random random(7);
  for (int round = 0; round < 200; ++round) {
    const std::size_t limit = 1000 + random.below(1000);
    LogFile log(path, static_cast<Bytes>(limit));
    std::string all;
    for (std::uint64_t writes = 1 + random.below(12); writes > 0; --writes) {
      std::string piece(1 + random.below(round % 2 == 0 ? 400 : 4000), ' ');
      for (char& c : piece) c = static_cast<char>('a' + random.below(26));
      ASSERT_TRUE(log.write(piece));
      all += piece;
    }
    const std::string kept = os::read_file(path).value_or("");
    ASSERT_LE(kept.size(), limit);
    if (all.size() <= limit) {
      ASSERT_EQ(kept, all);
      continue;
    }
    const auto parts = split(kept, '\n');
    ASSERT_EQ(parts.size(), 3);
    ASSERT_EQ(parts[0], all.substr(0, limit / 2));
    ASSERT_TRUE(all.ends_with(parts[2]));
    ASSERT_GE(parts[2].size(), limit / 4);
    const std::int64_t missing = std::ssize(all) - std::ssize(parts[0]) - std::ssize(parts[2]);
    ASSERT_THAT(parts[1], HasSubstr(" " + count_of(missing, "byte")));
  }
}

}  // namespace
}  // namespace winnow::transfer
