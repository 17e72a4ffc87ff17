#include "space/domain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace winnow::space {
namespace {

__extension__ using Wide = __int128;

// digits * 10^exponent: a number as its author wrote it, not as binary rounds it.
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

  // In units of 10^unit. Nothing if that is not a whole number, or a huge one.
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

double real(const Value& number) {
  return number.number().value_or(0);
}

double log_uniform(Random& random, double low, double high) {
  return std::exp(std::lerp(std::log(low), std::log(high), random.unit()));
}

void check(const Range& range) {
  for (const Value* number : {&range.min, &range.max, &range.step}) {
    if (!std::isfinite(real(*number))) throw InputError("a range's numbers must be finite");
    if (const auto* given = number->get<double>(); range.integer && given != nullptr) {
      if (!exact_integer(*given)) {
        throw InputError(fmt::format("{} is not an integer, but the type is \"int\"", *given));
      }
    }
  }
  const auto* low = range.min.get<std::int64_t>();
  const auto* high = range.max.get<std::int64_t>();
  if (low != nullptr && high != nullptr ? *low > *high : real(range.min) > real(range.max)) {
    throw InputError(fmt::format("min ({}) is above max ({})", spell(range.min), spell(range.max)));
  }
  if (range.log && real(range.min) <= 0) {
    throw InputError(fmt::format("a log range needs min above 0, not {}", spell(range.min)));
  }
  if (!range.step.is_null() && real(range.step) <= 0) {
    throw InputError(fmt::format("step must be above 0, not {}", spell(range.step)));
  }
}

}  // namespace

Domain::Steps Domain::Steps::of(const Range& range) {
  const Decimal min = Decimal::of(range.min);
  const Decimal max = Decimal::of(range.max);
  const Decimal step = range.step.is_null() ? Decimal{1, 0} : Decimal::of(range.step);
  const int unit = range.integer ? 0 : std::min({min.exponent, max.exponent, step.exponent});
  const auto first = min.in_units(unit);
  const auto last = max.in_units(unit);
  const auto stride = step.in_units(unit);
  if (!first || !last || !stride ||
      (*last - *first) / *stride >= std::numeric_limits<std::int64_t>::max()) {
    throw InputError("the range has too many steps to count; use a larger step, or none");
  }
  const auto count = static_cast<std::int64_t>(((*last - *first) / *stride) + 1);
  return {*first, *stride, unit, count, range.integer, range.log};
}

Value Domain::Steps::at(std::int64_t index) const {
  const Wide units = first + (step * index);
  if (integer) return static_cast<std::int64_t>(units);
  return parse_float(fmt::format("{}e{}", units, exponent));
}

std::int64_t Domain::Steps::sample(Random& random) const {
  if (!log) return static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(count)));
  // Each value stands for the half step on either side of it, the two ends too.
  const auto low = static_cast<double>(first);
  const auto stride = static_cast<double>(step);
  const auto last = static_cast<double>(count - 1);
  const double drawn =
      log_uniform(random, std::max(low - (stride / 2), low / 2), low + (stride * (last + 0.5)));
  const double index = std::max(std::round((drawn - low) / stride), 0.0);
  return index < last ? static_cast<std::int64_t>(index) : count - 1;
}

bool Domain::Steps::contains(const Value& value) const {
  if (!value.number() || !std::isfinite(real(value))) return false;
  if (integer) {
    const auto units = Decimal::of(value).in_units(0);
    return units && *units >= first && (*units - first) % step == 0 &&
           (*units - first) / step < count;
  }
  // A long decimal is rounded on its way to a float, so compare with the step that is nearest.
  const long double units = real(value) * std::pow(10.0L, -exponent);
  const long double index =
      std::round((units - static_cast<long double>(first)) / static_cast<long double>(step));
  return index >= 0 && index < static_cast<long double>(count) &&
         real(at(static_cast<std::int64_t>(index))) == real(value);
}

Domain::Domain(const List& values) {
  ensure(!values.empty(), "a parameter has a value");
  auto& choices = kind_.emplace<Choices>();
  for (const Value& value : values) {
    if (choices.canonical.insert(canonical(value)).second) choices.values.push_back(value);
  }
}

Domain::Domain(const Range& range) {
  check(range);
  if (range.integer || !range.step.is_null()) {
    kind_ = Steps::of(range);
  } else if (real(range.min) == real(range.max)) {
    *this = Domain(List{real(range.min)});
  } else {
    kind_ = Interval{real(range.min), real(range.max), range.log};
  }
}

std::optional<std::int64_t> Domain::size() const {
  if (const auto* choices = std::get_if<Choices>(&kind_)) return std::ssize(choices->values);
  if (const auto* steps = std::get_if<Steps>(&kind_)) return steps->count;
  return std::nullopt;
}

Value Domain::at(std::int64_t index) const {
  if (const auto* steps = std::get_if<Steps>(&kind_)) return steps->at(index);
  return std::get<Choices>(kind_).values.at(static_cast<std::size_t>(index));
}

Value Domain::sample(Random& random) const {
  return match(
      kind_,
      [&](const Choices& choices) { return choices.values[random.below(choices.values.size())]; },
      [&](const Steps& steps) { return steps.at(steps.sample(random)); },
      [&](const Interval& range) {
        const double drawn = range.log ? log_uniform(random, range.min, range.max)
                                       : std::lerp(range.min, range.max, random.unit());
        // Math libraries differ in the last bit of exp. Twelve digits hide that, so a sweep that
        // moves to another machine draws the same values again, unless the range is narrower.
        const double rounded = parse_float(fmt::format("{:.11e}", drawn)).value_or(drawn);
        const bool narrow = range.max - range.min < 1e-3 * std::abs(drawn);
        return Value(std::clamp(narrow ? drawn : rounded, range.min, range.max));
      });
}

List Domain::examples(std::int64_t most) const {
  List values;
  const std::int64_t count = size().value_or(0);
  if (const auto* range = std::get_if<Interval>(&kind_)) {
    values = {range->min, range->max};
  } else if (count > most) {
    values = {at(0), at(count - 1)};
  } else {
    for (std::int64_t index = 0; index < count; ++index) values.push_back(at(index));
    return values;
  }
  for (Random random(0); std::ssize(values) < most;) values.push_back(sample(random));
  return values;
}

bool Domain::contains(const Value& value) const {
  return match(
      kind_, [&](const Choices& choices) { return choices.canonical.contains(canonical(value)); },
      [&](const Steps& steps) { return steps.contains(value); },
      [&](const Interval& range) {
        return value.number() && real(value) >= range.min && real(value) <= range.max;
      });
}

std::string Domain::signature() const {
  return match(
      kind_, [](const Choices& choices) { return to_json(Value(choices.values)); },
      [](const Steps& s) {
        return fmt::format("{}+{}*{}e{} {} {}", s.first, s.step, s.count, s.exponent, s.integer,
                           s.log);
      },
      [](const Interval& range) {
        return fmt::format("{}..{} {}", range.min, range.max, range.log);
      });
}

}  // namespace winnow::space
