#include "space/domain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "base/overloaded.h"

namespace winnow::space {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double number_of(const Value& number) {
  return number.number().value_or(0);
}

void check_positive(std::string_view key, const Value& number) {
  if (number.is_null() || number_of(number) > 0) return;
  throw InputError(fmt::format("{} must be above 0, not {}", key, to_text(number)));
}

void check(const Range& range) {
  for (const Value* number : {&range.min, &range.max, &range.step, &range.mean, &range.deviation,
                              &range.alpha, &range.beta, &range.round}) {
    if (!std::isfinite(number_of(*number))) throw InputError("a range's numbers must be finite");
  }
  if (!range.round.is_null() && !range.step.is_null())
    throw InputError("a range has 'step' or 'round', but not both");
  for (const Value* number : {&range.min, &range.max, &range.step, &range.round}) {
    const bool must_be_whole = range.integer && (range.round.is_null() || number == &range.round);
    if (must_be_whole && number->get<double>() != nullptr && !exact_integer(number_of(*number))) {
      throw InputError(
          fmt::format("{} is not an integer, but the type is \"int\"", number_of(*number)));
    }
  }
  const auto* low = range.min.get<std::int64_t>();
  const auto* high = range.max.get<std::int64_t>();
  if (low != nullptr && high != nullptr
          ? *low > *high
          : range.min.number().value_or(-kInfinity) > range.max.number().value_or(kInfinity)) {
    throw InputError(
        fmt::format("min ({}) is above max ({})", to_text(range.min), to_text(range.max)));
  }
  if (range.log) {
    check_positive("on a log scale, min", range.min);
    check_positive("on a log scale, max", range.max);
    check_positive("on a log scale, mean", range.mean);
  }
  check_positive("step", range.step);
  check_positive("round", range.round);
  check_positive("std", range.deviation);
}

// Math libraries differ in the last bit of exp. Rounding to twelve digits hides that, so a sweep
// draws the same values on another machine. Very narrow ranges need all their digits.
double rounded(double drawn, double width) {
  if (width < 1e-3 * std::abs(drawn)) return drawn;
  return parse_float(fmt::format("{:.11e}", drawn)).value_or(drawn);
}

}  // namespace

Domain::Domain(const List& values, const std::vector<double>& weights) {
  auto& choices = kind_.emplace<Choices>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!weights.empty() && weights[i] == 0) continue;
    const auto [entry, is_new] =
        choices.indexes.emplace(canonical(values[i]), choices.values.size());
    if (is_new) choices.values.push_back(values[i]);
    if (weights.empty()) continue;
    choices.totals.resize(choices.values.size());
    choices.totals[entry->second] += weights[i];
  }
  std::partial_sum(choices.totals.begin(), choices.totals.end(), choices.totals.begin());
  ensure(!choices.values.empty(), "a parameter has a value");
}

Domain::Domain(const Range& range) : log_(range.log) {
  check(range);
  const bool stepped = range.round.is_null() && (range.integer || !range.step.is_null());
  const bool bounded = !range.min.is_null() && !range.max.is_null();
  if (bounded && !stepped && number_of(range.min) == number_of(range.max)) {
    if (!range.round.is_null()) throw InputError("with 'round', min must be below max");
    *this = Domain(List{number_of(range.min)});
    return;
  }
  if (bounded && stepped) {
    kind_ = Steps(range.min, range.max, range.step.is_null() ? 1 : range.step, range.integer);
  } else {
    kind_ = Interval{
        range.min.number().value_or(log_ ? std::numeric_limits<double>::min() : -kInfinity),
        range.max.number().value_or(kInfinity)};
  }
  if (!range.mean.is_null()) make_normal(range);
  if (!range.alpha.is_null()) beta_.emplace(number_of(range.alpha), number_of(range.beta));
  if (range.round.is_null()) return;
  unbounded_ = !bounded;
  round_to(range.round, range.integer);
}

void Domain::round_to(const Value& step, bool integer) {
  const Interval ends = unrounded_.emplace(draw_range());
  const double low = unbounded_ ? draw(ends, 0) : ends.min;
  const double high = unbounded_ ? draw(ends, 1) : ends.max;
  // Staying under half a step leaves out a multiple that only a tie would round to.
  const double reach = number_of(step) * 0.499999;
  const Steps steps = Steps::around(0, step, integer, low - reach, high + reach);
  const auto count = static_cast<double>(steps.count());
  if (!unbounded_ &&
      std::max(-steps.index_near(low), steps.index_near(high) - count) > 1 + (count * 1e-9))
    throw InputError("the range has too many multiples to count; round to a larger number");
  kind_ = steps;
}

void Domain::make_normal(const Range& range) {
  const auto truncated_to = [&](Interval ends) {
    return TruncatedNormal(number_of(range.mean), number_of(range.deviation), log_, ends.min,
                           ends.max);
  };
  const auto* ends = std::get_if<Interval>(&kind_);
  if (ends != nullptr && range.round.is_null() && (range.integer || !range.step.is_null())) {
    const Value step = range.step.is_null() ? 1 : range.step;
    const TruncatedNormal normal = truncated_to(*ends);
    const double low = std::max(normal.quantile(0) - number_of(step), ends->min);
    const double high = std::min(normal.quantile(1) + number_of(step), ends->max);
    kind_ = Steps::around(range.min.is_null() ? 0 : range.min, step, range.integer, low, high);
    unbounded_ = true;
  }
  normal_ = truncated_to(draw_range());
}

std::optional<std::int64_t> Domain::size() const {
  if (const auto* choices = std::get_if<Choices>(&kind_)) return std::ssize(choices->values);
  const auto* steps = std::get_if<Steps>(&kind_);
  return steps != nullptr && !unbounded_ ? std::optional(steps->count()) : std::nullopt;
}

Value Domain::at(std::int64_t index) const {
  if (const auto* steps = std::get_if<Steps>(&kind_)) return steps->at(index);
  return std::get<Choices>(kind_).values.at(static_cast<std::size_t>(index));
}

std::optional<std::int64_t> Domain::index_of(const Value& value) const {
  if (const auto* steps = std::get_if<Steps>(&kind_)) return steps->index_of(value);
  const auto* choices = std::get_if<Choices>(&kind_);
  if (choices == nullptr) return std::nullopt;
  const auto entry = choices->indexes.find(canonical(value));
  if (entry == choices->indexes.end()) return std::nullopt;
  return static_cast<std::int64_t>(entry->second);
}

std::optional<Value> Domain::find(const Value& value) const {
  if (const auto index = index_of(value)) return std::make_optional(at(*index));
  const auto* range = std::get_if<Interval>(&kind_);
  if (range == nullptr || !value.number() || number_of(value) < range->min ||
      number_of(value) > range->max) {
    return std::nullopt;
  }
  return std::make_optional<Value>(number_of(value));
}

Value Domain::sample(Random& random) const {
  const auto* choices = std::get_if<Choices>(&kind_);
  const bool even = choices != nullptr ? choices->totals.empty() : !log_ && !normal_ && !unrounded_;
  const auto count = even ? size() : std::nullopt;
  if (!count) return quantile(random.unit());
  return at(static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(*count))));
}

Value Domain::quantile(double share) const {
  return match(
      kind_,
      [&](const Choices& choices) {
        const auto& totals = choices.totals;
        const auto count = static_cast<double>(choices.values.size());
        const auto index =
            totals.empty()
                ? static_cast<std::int64_t>(share * count)
                : std::ranges::upper_bound(totals, share * totals.back()) - totals.begin();
        return at(std::min(index, std::ssize(choices.values) - 1));
      },
      [&](const Steps& steps) {
        if (normal_ || unrounded_)
          return steps.at(steps.nearest(steps.index_near(draw(draw_range(), share))));
        if (log_) return steps.at(steps.index_on_log_scale(share));
        return steps.at(steps.nearest((share * static_cast<double>(steps.count())) - 0.5));
      },
      [&](const Interval& range) {
        const double width =
            normal_ ? normal_->quantile(0.99) - normal_->quantile(0.01) : range.max - range.min;
        return Value(std::clamp(rounded(draw(range, share), width), range.min, range.max));
      });
}

double Domain::draw(Interval range, double share) const {
  if (normal_) return normal_->quantile(share);
  if (beta_) return beta_->quantile(share);
  return log_ ? std::exp(std::lerp(std::log(range.min), std::log(range.max), share))
              : std::lerp(range.min, range.max, share);
}

// Returns the interval that draws come from, before they are rounded to a step.
Domain::Interval Domain::draw_range() const {
  if (unrounded_) return *unrounded_;
  const auto* steps = std::get_if<Steps>(&kind_);
  if (steps == nullptr) return std::get<Interval>(kind_);
  const double low = steps->number_at(-0.5);
  return {log_ ? std::max(low, steps->number_at(0) / 2) : low,
          steps->number_at(static_cast<double>(steps->count()) - 0.5)};
}

double Domain::cdf(double number) const {
  if (normal_) return normal_->cdf(number);
  if (beta_) return beta_->cdf(number);
  const auto [low, high] = draw_range();
  if (log_) return (std::log(number) - std::log(low)) / (std::log(high) - std::log(low));
  // Halving each number first prevents an overflow.
  return ((number / 2) - (low / 2)) / ((high / 2) - (low / 2));
}

std::optional<Cell> Domain::cell_of(const Value& value) const {
  if (const auto* choices = std::get_if<Choices>(&kind_)) {
    const auto index = index_of(value);
    if (!index) return std::nullopt;
    const auto before = [&](std::int64_t end) {
      if (choices->totals.empty() || end == 0) return static_cast<double>(end);
      return choices->totals[static_cast<std::size_t>(end - 1)];
    };
    const double all = before(std::ssize(choices->values));
    return Cell{before(*index) / all, before(*index + 1) / all};
  }
  const double number = value.number().value_or(kInfinity);
  const auto* steps = std::get_if<Steps>(&kind_);
  const double half = steps != nullptr ? steps->number_at(0.5) - steps->number_at(0) : 0;
  if (unrounded_ && index_of(value)) {
    return Cell{cdf(std::max(number - half, unrounded_->min)),
                cdf(std::min(number + half, unrounded_->max))};
  }
  if (!std::isfinite(number) || (log_ && number <= 0)) return std::nullopt;
  return Cell{cdf(log_ ? std::max(number - half, number / 2) : number - half), cdf(number + half)};
}

List Domain::examples(std::int64_t most) const {
  List values;
  const auto count = size();
  if (count && *count <= most) {
    for (std::int64_t index = 0; index < *count; ++index) values.push_back(at(index));
    return values;
  }
  const auto* range = std::get_if<Interval>(&kind_);
  if (count) values = {at(0), at(*count - 1)};
  if (range != nullptr && !normal_) values = {range->min, range->max};
  for (Random random(0); std::ssize(values) < most;) values.push_back(sample(random));
  return values;
}

std::string Domain::signature() const {
  std::string values = match(
      kind_,
      [](const Choices& choices) {
        return to_json(Value(choices.values)) +
               (choices.totals.empty() ? "" : to_json(Value::list_of(choices.totals)));
      },
      [&](const Steps& steps) { return fmt::format("{} {}", steps.signature(), log_); },
      [&](const Interval& range) { return fmt::format("{}..{} {}", range.min, range.max, log_); });
  if (beta_) values += beta_->signature();
  if (unrounded_) values += fmt::format(" rounded from {}..{}", unrounded_->min, unrounded_->max);
  return normal_ ? values + normal_->signature() : values;
}

}  // namespace winnow::space
