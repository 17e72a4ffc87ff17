#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

#include "base/number.h"
#include "metrics/file.h"
#include "metrics/growing_file.h"
#include "space/random.h"
#include "tensorboard/event_writer.h"
#include "tensorboard/records.h"
#include "tensorboard/scalars.h"

namespace winnow::metrics {
namespace {

using Readings = std::vector<protocol::Reading>;

std::string spell(const protocol::Reading& reading) {
  return format_float(reading.value) + (reading.step ? "@" + format_rounded(*reading.step) : "");
}

Reports parse_table(std::string_view text, bool is_whole = true) {
  return parse_file(text, {.file = "m.CSV", .objectives = {"loss"}}, is_whole);
}

std::string losses_in(std::string_view text) {
  const Reports reports = parse_table(text);
  std::string all;
  for (const protocol::Reading& reading :
       GrowingFile("loss", {}, false).finish(reports.readings, false).unjudged) {
    if (reading.name == "loss") all += spell(reading) + " ";
  }
  return all + (reports.may_lack_last ? "? " + reports.problem : "");
}

TEST(CsvFile, EachWayToSaveItReadsTheSame) {
  for (const char* text : {
           "epoch,loss\n1,0.5\n2,1.25",
           "\uFEFFepoch;loss\r\n1;0,5\r\n2;1,250\r\n",
           "sep=;\nRun 3, today\n\n\"epoch\";\"loss\";\n1;\"0.5\";\n;;\n2;1.25;\n",
           "      Epoch,     loss\n   1,   5e-01\n   2,   1.25\n",
           ",note,loss,step\n0,\"a,\nb\",0.5,1\n1,,,1\n2,\"\"\"\",1.25,2\n",
           "step\tloss\n1\t0.5\n2\t9\n3\t9\n# resumed\nloss\tstep\n1.25\t2\n",
           "epoch|loss\n1|0.5\n2|1.25\n3|N/A\nTotal|1.75\n",
       }) {
    EXPECT_EQ(losses_in(text), "0.5@1 1.25@2 ") << text;
  }
}

TEST(CsvFile, DigitsInGroupsAndAHeaderInCapitals) {
  EXPECT_EQ(losses_in("LOSS;a\n1,234.5;1\n1.234,5;1\n1 234,5;1\n"), "1234.5 1234.5 1234.5 ");
}

TEST(JsonLines, ABadLastLineMayHoldTheResult) {
  const auto is_in_doubt = [](std::string_view text) {
    return parse_file(text, {.objectives = {"loss"}}).may_lack_last;
  };
  EXPECT_TRUE(is_in_doubt("{\"loss\": 2}\n{\"loss\": 1,}\n"));
  EXPECT_FALSE(is_in_doubt("{\"loss\": 2,}\n{\"loss\": 1}\ndone\n"));
}

TEST(CsvFile, OnlyALaterValueTakesADoubtAway) {
  EXPECT_EQ(losses_in("a,loss\n1,x\n2,3\n"), "3.0 ");
  EXPECT_EQ(losses_in("a,loss\n2,3\n1,x\n"), "3.0 ? on line 3, 'loss' is 'x', which is no number");
  EXPECT_EQ(losses_in("loss,loss\n1,2\n"), "? two columns are named 'loss'");
  EXPECT_EQ(parse_table("loss\n0.5\n0.2", false).readings.size(), 1);
}

// It does with the news what the driver does.
class Follower {
 public:
  void take(const GrowingFile::News& news) {
    for (const Readings* part : {&news.curves, &news.unjudged}) {
      for (const protocol::Reading& reading : *part) {
        if (reading.starts_anew) series[reading.name].clear();
        series[reading.name].push_back(spell(reading));
      }
    }
    judged += news.curves.size();
  }

  std::map<std::string, std::vector<std::string>> series;
  std::size_t judged = 0;
};

TEST(GrowingFile, EndsAsTheLastContentHoweverItWasWritten) {
  for (std::int64_t seed = 0; seed < 300; ++seed) {
    space::Random random(seed, "file", 0);
    const bool has_steps = random.below(2) == 0;
    const std::string header = has_steps ? "step,loss\n" : "other,loss\n";
    GrowingFile file("loss", {}, false);
    Follower live;
    std::string text = header;
    for (std::uint64_t row = 0, step = 0; row < 12; ++row) {
      if (random.below(8) == 0) text = header;
      step = random.below(6) == 0 ? random.below(step + 1) : step + 1;
      text += fmt::format("{},{}\n", step, random.below(1000));
      const std::size_t torn = text.size() - random.below(4);
      if (random.below(3) > 0)
        live.take(file.update(parse_table(text.substr(0, torn), false).readings));
    }
    live.take(file.finish(parse_table(text).readings, true));
    Follower at_end;
    at_end.take(GrowingFile("loss", {}, false).finish(parse_table(text).readings, false));
    ASSERT_EQ(live.series, at_end.series) << "seed " << seed;
  }
}

TEST(GrowingFile, NeitherASummaryNorOldRowsAreJudged) {
  GrowingFile replaced("loss", {}, false);
  Follower follower;
  for (const char* text : {"loss\n3\n", "loss\n2\n"})
    follower.take(replaced.update(parse_table(text).readings));
  follower.take(replaced.finish(parse_table("loss\n1\n").readings, true));
  EXPECT_EQ(follower.judged, 0);
  EXPECT_EQ(follower.series["loss"], std::vector<std::string>{"1.0"});

  GrowingFile resumed("loss", parse_table("step,loss\n1,9\n2,8\n").readings, true);
  const GrowingFile::News news = resumed.update(parse_table("step,loss\n1,9\n2,8\n3,7\n").readings);
  ASSERT_EQ(news.curves.size(), 1);
  EXPECT_EQ(spell(news.curves[0]), "7.0@3");
}

// Returns the values in the first `size` bytes, read on from where the reader is.
std::vector<double> read_on(tensorboard::RecordReader& reader, const std::string& file,
                            Bytes size) {
  std::vector<double> values;
  const auto read_at = [&](Bytes offset, Bytes count) {
    EXPECT_LE(count, tensorboard::RecordReader::kLargestRecord + 16);
    return file.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(count));
  };
  const auto visit = [&](std::string_view record, Bytes) {
    for (const auto& scalar :
         tensorboard::read_scalars(record).value_or(std::vector<tensorboard::Scalar>()))
      values.push_back(scalar.value);
  };
  while (reader.read_some(read_at, size, visit)) {
  }
  return values;
}

std::string two_scalars(const std::string& between = "") {
  tensorboard::EventWriter writer(0);
  writer.add_scalar("loss", 1, 0.31, 0);
  const std::string start = writer.take();
  writer.add_scalar("loss", 2, 1e-7, 0);
  return start + between + writer.take();
}

TEST(EventFile, MayBeCutAtAnyByteAndGrowOn) {
  const std::string file = two_scalars();
  EXPECT_EQ(file.substr(8, 4), "\xA3\x7F\x4B\x22");  // TensorBoard gives this for a length of 24.
  for (Bytes cut = 0; cut <= std::ssize(file); ++cut) {
    tensorboard::RecordReader reader;
    std::vector<double> values = read_on(reader, file, cut);
    for (const double value : read_on(reader, file, std::ssize(file))) values.push_back(value);
    ASSERT_EQ(values, (std::vector{0.31, 1e-7})) << cut;
  }
}

TEST(EventFile, AnyChangedByteIsFound) {
  for (std::size_t at = 0; at < two_scalars().size(); ++at) {
    std::string file = two_scalars();
    file[at] ^= 1;
    tensorboard::RecordReader reader;
    EXPECT_LT(read_on(reader, file, std::ssize(file)).size(), 2);
    EXPECT_TRUE(reader.is_damaged()) << at;
  }
}

TEST(EventFile, LargeRecordsAreSteppedOver) {
  std::string images;
  for (const Bytes size : {2 * kMiB, 9 * kMiB})
    tensorboard::append_record(std::string(static_cast<std::size_t>(size), '\0'), images);
  const std::string file = two_scalars(images);
  tensorboard::RecordReader reader;
  EXPECT_EQ(read_on(reader, file, std::ssize(file)), (std::vector{0.31, 1e-7}));
}

}  // namespace
}  // namespace winnow::metrics
