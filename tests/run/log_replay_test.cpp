#include "run/log_replay.h"

#include <fmt/core.h>

#include "driver/readings.h"
#include "support/checks.h"
#include "support/stored_sweep.h"
#include "transfer/log_file.h"

namespace winnow::run {
namespace {

constexpr const char* kSweep =
    "command = 'x'\nobjective = { metric = 'loss', goal = 'min' }\nparams.x = [1]";

// Returns the stored points after a driver has heard `heard`, and the next has replayed `log`.
std::string points_after(const std::string& heard, const std::string& log) {
  test::StoredSweep stored(kSweep);
  const config::Sweep& sweep = stored.loaded.sweep;
  stored.start(1, 1);
  driver::Readings readings({{1}, 1}, sweep.objectives, {});
  LogReader live(sweep.metrics, [&](const protocol::Reading& reading) { readings.add(reading); });
  live.feed(heard);
  live.finish(true);
  std::vector<Change> changes;
  readings.drain(changes, 0);
  stored.commit(changes);
  const ReadFile read_log = [&](const std::string& /*path*/, const TakeBytes& take) {
    take(log);
    return true;
  };
  stored.commit(recover_reports(sweep, stored.writer.earlier_reports({1}), "", read_log));
  return stored.ask("select step, value from metrics order by step");
}

std::string tagged(std::initializer_list<int> losses) {
  std::string text;
  for (const int loss : losses) text += fmt::format("winnow: loss={}\n", loss);
  return text;
}

TEST(RecoverReports, TheStoreEndsUpTheSameWhereverTheDriverOrTheLogStopped) {
  const std::vector<std::string> lines{"train loss: 9\n", "train loss: 8\n", "val loss: 5\n",
                                       "train loss: 7\n", "val loss: 5\n",   "val loss: 5\n",
                                       "val loss: 4\n"};
  std::string whole;
  for (const std::string& line : lines) whole += line;
  const std::string expected = "[[1,5.0],[2,5.0],[3,5.0],[4,4.0]]";
  std::string part;
  for (const std::string& line : lines) {
    EXPECT_EQ(points_after(part, whole), expected) << part;
    EXPECT_EQ(points_after(whole, part), expected) << part;
    part += line;
  }
}

TEST(RecoverReports, PastAGapItGoesOnFromTheLastStoredReport) {
  const std::string gap = fmt::format("cut\n{}some]\ncut\n", transfer::LogFile::kGapMark);
  const std::string log = tagged({1}) + gap + tagged({3, 4, 5});
  const std::string all = "[[1,1.0],[2,2.0],[3,3.0],[4,4.0],[5,5.0]]";
  EXPECT_EQ(points_after(tagged({1, 2, 3, 4}), log), all);
  EXPECT_EQ(points_after(tagged({1, 2}), log), all);
}

TEST(RecoverReports, ALineThatWasCutShortIsNotRead) {
  EXPECT_EQ(points_after("", tagged({1}) + "winnow: loss=2"), "[[1,1.0]]");
}

}  // namespace
}  // namespace winnow::run
