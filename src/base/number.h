// Converts numbers to and from text, exactly and whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace winnow {

/// Returns the shortest text that Python, C and YAML 1.1 read back as this very float:
/// "0.3", "2.0", "1.0e-05". It may also be "inf", "-inf" or "nan".
std::string format_float(double value);
/// Returns six significant digits, for people.
std::string format_rounded(double value);

/// Parses all of `text` as a number: "1e-05", ".91", "+3", "nan", "-Infinity".
std::optional<double> parse_float(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Returns the integer that equals `value`, if there is one.
std::optional<std::int64_t> exact_integer(double value);

}  // namespace winnow
