#include "base/number.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace winnow {

std::string format_float(double value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  if (std::isfinite(value) && text.find('.') == std::string::npos) {
    // YAML 1.1 reads 1e-05 as text: it wants a dot.
    text.insert(std::min(text.find('e'), text.size()), ".0");
  }
  return text;
}

std::string format_rounded(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{:.6g}", value);
}

std::optional<double> parse_float(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  // from_chars does not say which way it was out of range; strtod gives infinity or zero.
  if (error != std::errc()) return std::strtod(std::string(text).c_str(), nullptr);
  return value;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<std::int64_t> exact_integer(double value) {
  if (value >= -0x1p63 && value < 0x1p63 && std::trunc(value) == value) {
    return static_cast<std::int64_t>(value);
  }
  return std::nullopt;
}

}  // namespace winnow
