#include <bit>
#include <cmath>
#include <cstdlib>

#include "base/amount.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "model/reduction.h"
#include "space/random.h"
#include "support/checks.h"

namespace winnow {
namespace {

TEST(Amount, SharesRoundDownSoThatTheyAddUp) {
  for (int parts = 1; parts <= 1000; ++parts) {
    EXPECT_LE(Amount::at_most(1.0 / parts) * parts, Amount::whole(1)) << parts;
  }
}

TEST(Suggest, NamesOnlyWhatIsClose) {
  const std::vector<std::string> known{"plan", "best", "status", "report", "trials"};
  for (const char* far : {"clean", "list", "resume", "test run", "x"})
    EXPECT_EQ(suggest(far, known), "") << far;
  for (const char* near : {"statsu", "Status", "stat", "sattus", "statuses"})
    EXPECT_EQ(suggest(near, known), "; did you mean 'status'?") << near;
  EXPECT_EQ(suggest("paln", known), "; did you mean 'plan'?");
}

TEST(Amount, EveryWrittenFractionIsExact) {
  for (std::int64_t units = 1; units <= 30'000; ++units) {
    const Amount amount{units};
    ASSERT_EQ(Amount::at_most(std::strtod(amount.text().c_str(), nullptr)).units, units);
  }
}

TEST(Units, Sizes) {
  EXPECT_EQ(parse_size("30MB"), 30'000'000);
  EXPECT_EQ(parse_size("4GiB"), 4 * kGiB);
  EXPECT_EQ(parse_size("4G"), 4 * kGiB);
  EXPECT_EQ(parse_size("1.5 gib"), 1536 * kMiB);
  for (const char* bad : {"", "4", "GB", "-1GB", "4XB", "1e30GB", "nanGB"}) {
    EXPECT_THROW(parse_size(bad), InputError) << bad;
  }
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("90s"), 90);
  EXPECT_EQ(parse_duration("1h30m"), 5400);
  EXPECT_EQ(parse_duration("250ms"), 0.25);
  for (const char* bad : {"", "90", "-1s", "1h30", "soon"}) {
    EXPECT_THROW(parse_duration(bad), InputError) << bad;
  }
  EXPECT_EQ(format_duration(307), "5m07s");
}

TEST(Number, FloatsAreSpelledForPythonCAndYaml) {
  EXPECT_EQ(format_float(0.3), "0.3");
  EXPECT_EQ(format_float(2), "2.0");
  EXPECT_EQ(format_float(1e-5), "1.0e-05");
  EXPECT_EQ(format_float(1e22), "1.0e+22");
}

TEST(Number, AnyFloatComesBackFromTextAndFromJson) {
  space::Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto value = std::bit_cast<double>(random.bits());
    if (std::isnan(value)) continue;
    ASSERT_EQ(std::strtod(format_float(value).c_str(), nullptr), value);
    ASSERT_EQ(parse_json(to_json(value)), Value(value));
  }
}

TEST(Json, AnyBytesGiveValidJsonWithoutControls) {
  space::Random random(2);
  for (int i = 0; i < 2000; ++i) {
    std::string bytes(random.below(12), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.bits());
    const std::string json = to_json(bytes);
    ASSERT_EQ(printable(json), json);
    ASSERT_NE(parse_json(json), std::nullopt) << json;
    if (is_utf8(bytes)) {
      ASSERT_EQ(parse_json(json), Value(bytes));
    }
  }
}

TEST(Json, DeepNestingIsRefused) {
  EXPECT_EQ(parse_json(std::string(100'000, '[') + std::string(100'000, ']')), std::nullopt);
}

TEST(Value, IdentityIgnoresOrderAndTheKindOfNumber) {
  EXPECT_EQ(canonical(Table{{"a", 1}, {"b", "x"}}), canonical(Table{{"b", "x"}, {"a", 1.0}}));
  EXPECT_NE(canonical(1), canonical(true));
  EXPECT_NE(canonical(1), canonical("1"));
  EXPECT_NE(canonical(9007199254740993), canonical(9007199254740992.0));
}

TEST(Text, EscapesNeverSurvive) {
  EXPECT_EQ(strip_escapes("\x1b[31mred\x1b[0m \x1b]0;title\x07!"), "red !");
  EXPECT_EQ(printable("a\x1b[2J\n\xff"), R"(a\x1b[2J\n\xff)");
  EXPECT_EQ(printable("naïve"), "naïve");
}

TEST(Text, OnlyWellFormedUtf8IsUtf8) {
  EXPECT_TRUE(is_utf8("aé語😀\U0010FFFF"));
  for (const char* bad :
       {"\x80", "\xC3", "\xC0\x80", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_FALSE(is_utf8(bad)) << printable(bad);
  }
}

TEST(Encoding, AByteOrderMarkStatesTheEncoding) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_text("\xEF\xBB\xBFé\r\n😀"), "é\n😀");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"sv), "é\n😀");
  EXPECT_EQ(decode_text("\xFE\xFF\0\xE9\0\r\0\n\xD8\x3D\xDE\0"sv), "é\n😀");
  EXPECT_EQ(decode_text("\xFF\xFE"), "");
  for (const std::string_view damaged : {"\xFF\xFEx\0y"sv, "\xFF\xFE\x3D\xD8x\0"sv, "\xE9"sv}) {
    EXPECT_FALSE(is_utf8(decode_text(damaged))) << printable(damaged);
  }
}

TEST(Reduction, FoldsReports) {
  const auto reduce = [](Reduce how, std::initializer_list<double> values) {
    const Objective objective{"loss", Goal::kMin, how};
    Reduction reduction({&objective, 1});
    for (const double value : values) reduction.add(objective.metric, 0, value);
    return reduction.value(0);
  };
  EXPECT_EQ(reduce(Reduce::kLast, {3, 1, 2}), 2);
  EXPECT_EQ(reduce(Reduce::kMean, {3, 1, 2}), 2);
  EXPECT_EQ(reduce(Reduce::kBest, {3, NAN, 1, -HUGE_VAL, 2}), 1);
  EXPECT_EQ(reduce(Reduce::kBest, {}), std::nullopt);
}

}  // namespace
}  // namespace winnow
