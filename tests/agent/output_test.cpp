#include "agent/output.h"

#include "agent/tagged_line.h"
#include "base/number.h"
#include "base/text.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace winnow::agent {
namespace {

std::string spell_out(const std::vector<protocol::Reading>& readings) {
  std::vector<std::string> parts;
  for (const auto& [name, value, step] : readings) {
    parts.push_back(name + "=" + format_float(value) + (step ? "@" + format_float(*step) : ""));
  }
  return join(parts, " ");
}

std::string read(std::string_view line) {
  const auto tagged = parse_tagged_line(line);
  if (!tagged) return "untagged";
  return spell_out(tagged->readings) + (tagged->problem.empty() ? "" : "!");
}

TEST(TaggedLine, BothForms) {
  EXPECT_EQ(read("winnow: loss=0.31 acc=.9 step=3"), "loss=0.31@3.0 acc=0.9@3.0");
  EXPECT_EQ(read(R"(winnow: {"loss": 1e-5, "val": {"acc": NaN}, "step": 0.5})"),
            "loss=1.0e-05@0.5 val.acc=nan@0.5");
  EXPECT_EQ(read("\x1b[32mwinnow:\x1b[0m loss=-inf"), "loss=-inf");
  EXPECT_EQ(read("said winnow: loss=1"), "untagged");
}

TEST(TaggedLine, ABadValueCostsOnlyItself) {
  EXPECT_EQ(read("winnow: loss=1 acc=high"), "loss=1.0!");
  EXPECT_EQ(read("winnow: loss=1 step=last"), "!");
  EXPECT_EQ(read("winnow: {\"loss\": 1"), "!");
}

TEST(Output, ReportsDoNotDependOnHowTheStreamsAreCut) {
  const test::Scratch scratch;
  const std::string out =
      "noise\r\nwinnow: a=1\r\n" + std::string(300'000, 'x') + "\n50%\rwinnow: b=2";
  space::Random random(6);
  for (int round = 0; round < 30; ++round) {
    Output output({}, transfer::LogFile(scratch.path() + "/log", kMiB));
    for (std::size_t at = 0; at < out.size();) {
      const std::size_t size = 1 + random.below(out[at] == 'x' ? 5000 : 5);
      output.feed(0, std::string_view(out).substr(at, size));
      output.feed(1, "\r 10%|#  ");
      at += size;
    }
    output.finish();
    const auto messages = output.take_messages();
    ASSERT_EQ(messages.size(), 1);
    ASSERT_EQ(spell_out(std::get<protocol::Reported>(messages[0]).readings), "a=1.0 b=2.0");
  }
}

}  // namespace
}  // namespace winnow::agent
