#include "space/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::space {
namespace {

__extension__ using Wide = __int128;

// A Decimal is digits * 10^exponent: a number as the user wrote it, not as binary rounds it.
struct Decimal {
  std::int64_t digits = 0;
  int exponent = 0;

  static Decimal of(const Value& number) {
    if (const auto* integer = number.get<std::int64_t>()) return {*integer, 0};
    const std::string text = fmt::format("{}", number.or_empty<double>());
    const auto parts = split(text, 'e');
    const std::size_t dot = parts[0].find('.');
    const std::size_t decimals = dot == std::string_view::npos ? 0 : parts[0].size() - dot - 1;
    const double power = parts.size() > 1 ? parse_float(parts[1]).value_or(0) : 0;
    return {parse_integer(replace_all(parts[0], ".", "")).value_or(0),
            static_cast<int>(power) - static_cast<int>(decimals)};
  }

  // Returns the number in units of 10^unit, or nothing if that is a fraction or is huge.
  [[nodiscard]] std::optional<Wide> in_units(int unit) const {
    constexpr Wide kLargest = Wide{1} << 120U;
    Wide scaled = digits;
    for (int power = exponent; power < unit; ++power) {
      if (scaled % 10 != 0) return std::nullopt;
      scaled /= 10;
    }
    for (int power = unit; power < exponent; ++power) {
      scaled *= 10;
      if (scaled > kLargest || scaled < -kLargest) return std::nullopt;
    }
    return scaled;
  }
};

}  // namespace

Steps::Steps(const Value& min, const Value& max, const Value& step, bool integer)
    : integer_(integer) {
  const Decimal low = Decimal::of(min);
  const Decimal high = Decimal::of(max);
  const Decimal apart = Decimal::of(step);
  exponent_ = integer ? 0 : std::min({low.exponent, high.exponent, apart.exponent});
  const auto first = low.in_units(exponent_);
  const auto last = high.in_units(exponent_);
  const auto stride = apart.in_units(exponent_);
  if (!first || !last || !stride ||
      (*last - *first) / *stride >= std::numeric_limits<std::int64_t>::max()) {
    throw InputError("the range has too many steps to count; use a larger step, or none");
  }
  first_ = *first;
  step_ = *stride;
  count_ = static_cast<std::int64_t>(((*last - *first) / *stride) + 1);
}

Steps Steps::around(const Value& origin, const Value& step, bool integer, double low, double high) {
  Steps steps(origin, origin, step, integer);
  const double reach = std::max(0x1p61 / static_cast<double>(steps.step_), 1.0);
  constexpr double kSlack = 1e-9;  // In binary, 0.3 is not quite three steps of 0.1.
  double first = std::ceil(std::clamp(steps.index_near(low) - kSlack, -reach, reach));
  const double last = std::floor(std::clamp(steps.index_near(high) + kSlack, -reach, reach));
  if (low > 0 && steps.number_at(first) <= 0) ++first;
  if (last < first) throw InputError("no multiple of the step is near the mean and within max");
  steps.first_ += steps.step_ * static_cast<std::int64_t>(first);
  steps.count_ = static_cast<std::int64_t>(last - first) + 1;
  return steps;
}

Value Steps::at(std::int64_t index) const {
  const Wide units = first_ + (step_ * index);
  if (integer_) return static_cast<std::int64_t>(units);
  return parse_float(fmt::format("{}e{}", units, exponent_));
}

std::optional<std::int64_t> Steps::index_of(const Value& value) const {
  const double number = value.number().value_or(NAN);
  if (!std::isfinite(number)) return std::nullopt;
  if (integer_) {
    const auto units = Decimal::of(value).in_units(0);
    if (!units || *units < first_ || (*units - first_) % step_ != 0) return std::nullopt;
    const Wide index = (*units - first_) / step_;
    return index < count_ ? std::optional(static_cast<std::int64_t>(index)) : std::nullopt;
  }
  // A long decimal is rounded on its way to a float, so compare with the step that is nearest.
  const long double units = number * std::pow(10.0L, -exponent_);
  const long double near =
      std::round((units - static_cast<long double>(first_)) / static_cast<long double>(step_));
  if (!(near >= 0 && near < static_cast<long double>(count_))) return std::nullopt;
  const auto index = static_cast<std::int64_t>(near);
  return at(index) == number ? std::optional(index) : std::nullopt;
}

double Steps::number_at(double index) const {
  return (static_cast<double>(first_) + (static_cast<double>(step_) * index)) *
         std::pow(10.0, exponent_);
}

double Steps::index_near(double number) const {
  return ((number / std::pow(10.0, exponent_)) - static_cast<double>(first_)) /
         static_cast<double>(step_);
}

std::int64_t Steps::index_on_log_scale(double unit) const {
  const auto first = static_cast<double>(first_);
  const auto stride = static_cast<double>(step_);
  const double low = std::max(first - (stride / 2), first / 2);
  const double high = first + (stride * (static_cast<double>(count_ - 1) + 0.5));
  return nearest((std::exp(std::lerp(std::log(low), std::log(high), unit)) - first) / stride);
}

std::int64_t Steps::nearest(double index) const {
  const double whole = std::max(std::round(index), 0.0);
  return whole < static_cast<double>(count_ - 1) ? static_cast<std::int64_t>(whole) : count_ - 1;
}

std::string Steps::signature() const {
  return fmt::format("{}+{}*{}e{} {}", first_, step_, count_, exponent_, integer_);
}

}  // namespace winnow::space
