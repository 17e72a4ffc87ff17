// These shorten numbers that are only drawn, and so need few digits.
#pragma once

#include <cmath>
#include <span>

#include "base/number.h"
#include "base/value.h"

namespace winnow::html {

/// Returns null if the number is not finite.
inline Value short_number(double number) {
  if (!std::isfinite(number)) return {};
  if (const auto whole = exact_integer(number)) return *whole;
  return parse_float(format_rounded(number));
}

inline List short_numbers(std::span<const double> numbers) {
  List list;
  for (const double number : numbers) list.push_back(short_number(number));
  return list;
}

}  // namespace winnow::html
