#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace winnow {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr auto kSizeUnits = std::to_array<Unit>({{"b", 1},
                                                 {"kb", 1e3},
                                                 {"mb", 1e6},
                                                 {"gb", 1e9},
                                                 {"tb", 1e12},
                                                 {"k", 0x1p10},
                                                 {"m", 0x1p20},
                                                 {"g", 0x1p30},
                                                 {"t", 0x1p40},
                                                 {"ki", 0x1p10},
                                                 {"mi", 0x1p20},
                                                 {"gi", 0x1p30},
                                                 {"ti", 0x1p40},
                                                 {"kib", 0x1p10},
                                                 {"mib", 0x1p20},
                                                 {"gib", 0x1p30},
                                                 {"tib", 0x1p40}});
constexpr auto kTimeUnits = std::to_array<Unit>(
    {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});

constexpr double kMaxSize = 0x1p49;  // 512 TiB
constexpr double kMaxDuration = 1e9;

// Consumes one number and its unit from the front of `rest`.
std::optional<double> take_quantity(std::string_view& rest, std::span<const Unit> units) {
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  rest = trim(rest.substr(digits.size()));
  const std::string name = lowercase(rest.substr(0, rest.find_first_of("0123456789 ")));
  rest = trim(rest.substr(name.size()));
  for (const Unit& unit : units) {
    if (unit.name == name) return number * unit.factor;
  }
  return std::nullopt;
}

}  // namespace

Bytes parse_size(std::string_view text) {
  std::string_view rest = trim(text);
  if (rest == "0") return 0;
  const auto size = take_quantity(rest, kSizeUnits);
  if (!size || !rest.empty()) {
    throw InputError(
        fmt::format(R"({} is not a size; write a number and a unit, such as "512MiB" or "1.5GB")",
                    quote(text)));
  }
  if (*size > kMaxSize) throw InputError(fmt::format("{} is more than 512 TiB", quote(text)));
  return std::llround(*size);
}

Seconds parse_duration(std::string_view text) {
  std::string_view rest = trim(text);
  if (rest == "0") return 0;
  Seconds total = 0;
  do {
    const auto part = take_quantity(rest, kTimeUnits);
    if (!part) {
      throw InputError(fmt::format(
          R"({} is not a duration; write a number and a unit, such as "90s" or "1h30m")",
          quote(text)));
    }
    total += *part;
  } while (!rest.empty());
  if (total > kMaxDuration) throw InputError(fmt::format("{} is over 30 years", quote(text)));
  return total;
}

std::string format_size(Bytes size) {
  constexpr Bytes kMegabyte = 1'000'000;
  if (size > 0 && size % kMegabyte == 0 && size % kMiB != 0) {
    const Bytes count = size / kMegabyte;
    return count % 1000 == 0 ? fmt::format("{} GB", count / 1000) : fmt::format("{} MB", count);
  }
  auto number = static_cast<double>(size);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (number < 1024) return fmt::format("{:g} {}", std::round(number * 10) / 10, unit);
    number /= 1024;
  }
  return fmt::format("{:g} TiB", std::round(number * 10) / 10);
}

std::string format_duration(Seconds duration) {
  if (duration < 9.95) return fmt::format("{:g}s", std::round(duration * 10) / 10);
  const long long s = std::llround(std::fmin(duration, 1e15));
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86400) return fmt::format("{}h{:02}m", s / 3600, s / 60 % 60);
  return fmt::format("{}d{:02}h", s / 86400, s / 3600 % 24);
}

}  // namespace winnow
