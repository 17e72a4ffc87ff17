#include "search/encoder.h"

#include <algorithm>
#include <limits>

namespace winnow::search {
namespace {

constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t kMostLevels = 1024;
constexpr double kTail = 0.001;  // Models stay out of this share of each tail of a normal range.

double number_of(const Value& value) {
  return value.number().value_or(kAbsent);
}

double middle_of(const space::Domain& domain, const Value& value) {
  const auto cell = domain.cell_of(value);
  return cell ? std::clamp((cell->low + cell->high) / 2, -1.0, 2.0) : kAbsent;
}

Axis make_axis(const space::Parameter& parameter, std::size_t index) {
  const space::Domain& domain = parameter.domain;
  Axis axis;
  axis.parameter = index;
  const std::int64_t size = domain.size().value_or(kMostLevels + 1);
  if (domain.is_listed() || size <= kMostLevels) axis.values = domain.examples(size);
  const auto is_number = [](const Value& value) { return std::isfinite(number_of(value)); };
  axis.is_category = parameter.zip || !std::ranges::all_of(axis.values, is_number);
  if (!axis.is_category) std::ranges::sort(axis.values, {}, number_of);
  for (const Value& value : axis.values) {
    const auto rank = static_cast<double>(axis.levels.size());
    if (axis.is_category) {
      axis.levels.push_back(rank);
    } else {
      axis.levels.push_back(domain.is_listed() ? (rank + 0.5) / static_cast<double>(size)
                                               : middle_of(domain, value));
    }
  }
  axis.is_continuous = !domain.index_of(domain.quantile(0.5));
  axis.low = domain.is_normal() ? kTail : 0;
  axis.high = 1 - axis.low;
  if (!axis.levels.empty()) {
    axis.low = axis.levels[axis.nearest(axis.low)];
    axis.high = axis.is_category ? axis.levels.back() : axis.levels[axis.nearest(axis.high)];
  }
  return axis;
}

}  // namespace

std::size_t Axis::nearest(double position) const {
  auto above = std::lower_bound(levels.begin(), levels.end() - 1, position);
  if (above != levels.begin() && position - *(above - 1) < *above - position) --above;
  return static_cast<std::size_t>(above - levels.begin());
}

Encoder::Encoder(const space::Space& space)
    : space_(space), axis_of_(space.parameters().size()), tied_(axis_of_.size()) {
  const auto& parameters = space.parameters();
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].domain.size() == 1) continue;
    axis_of_[index] = axes_.size();
    axes_.push_back(make_axis(parameters[index], index));
  }
  for (const space::Parameter& parameter : parameters) {
    if (!parameter.when) continue;
    for (const std::size_t input : parameter.when->positions()) {
      if (const auto axis = axis_of_[input]) axes_[*axis].is_parent = true;
    }
  }
  for (std::size_t index = parameters.size(); index-- > 0;) {
    if (!tied_[index] && !parameters[index].when && parameters[index].checks.empty()) continue;
    tied_[index] = true;
    for (const std::size_t input : space::inputs_of(parameters, index)) tied_[input] = true;
  }
}

double Encoder::position_of(const Axis& axis, const Value& value) const {
  const space::Domain& domain = space_.parameters()[axis.parameter].domain;
  if (axis.is_category) return static_cast<double>(domain.index_of(value).value_or(-1));
  if (!domain.is_listed()) return middle_of(domain, value);
  const double number = number_of(value);
  if (std::isnan(number)) return kAbsent;
  const auto above = std::ranges::lower_bound(axis.values, number, {}, number_of);
  const bool listed = above != axis.values.end() && number_of(*above) == number;
  return (static_cast<double>(above - axis.values.begin()) + (listed ? 0.5 : 0)) /
         static_cast<double>(axis.values.size());
}

Value Encoder::choice_at(const Axis& axis, double position) const {
  if (!axis.levels.empty()) return axis.values[axis.nearest(position)];
  return space_.parameters()[axis.parameter].domain.quantile(position);
}

Coordinates Encoder::encode(const space::Configuration& configuration) const {
  Coordinates point;
  point.reserve(axes_.size());
  for (const Axis& axis : axes_) {
    const space::Parameter& parameter = space_.parameters()[axis.parameter];
    const Value* value = find(configuration, parameter.name);
    if (parameter.zip && (value != nullptr || parameter.zip->always_chosen)) {
      const List rows = space_.choices_for(axis.parameter, configuration);
      point.push_back(rows.empty() ? -1 : position_of(axis, rows[0]));
    } else {
      point.push_back(value != nullptr ? position_of(axis, *value) : kAbsent);
    }
  }
  return point;
}

bool Encoder::is_incompatible(const space::Configuration& configuration,
                              const Coordinates& point) const {
  space::ConfigurationBuilder builder(space_.parameters());
  for (std::size_t index = 0; index < axis_of_.size(); ++index) {
    const space::Parameter& parameter = space_.parameters()[index];
    List choices{Value()};
    if (builder.seek(index)) {
      const auto axis = axis_of_[index];
      const Value* value = find(configuration, parameter.name);
      const bool is_on_a_scale = axis && !axes_[*axis].is_category && !parameter.zip &&
                                 value != nullptr && !std::isnan(point[*axis]);
      choices = is_on_a_scale ? List{*value} : space_.choices_for(index, configuration);
    }
    if (choices.empty()) return true;
    builder.set(choices[0]);
  }
  return canonical(builder.configuration()) != canonical(configuration);
}

space::Configuration Encoder::decode(const Coordinates& point) const {
  const auto choose = [&](std::size_t index) {
    const auto axis = axis_of_[index];
    return axis ? choice_at(axes_[*axis], point[*axis]) : space_.parameters()[index].domain.at(0);
  };
  return space_.build(choose).params;
}

double Encoder::draw(const Axis& axis, space::Random& random) const {
  const space::Domain& domain = space_.parameters()[axis.parameter].domain;
  return domain.is_weighted() ? position_of(axis, domain.sample(random))
         : axis.is_category   ? static_cast<double>(random.below(axis.levels.size()))
                              : random.unit();
}

Coordinates Encoder::draw(space::Random& random) const {
  std::vector<double> shares(space_.grid_counter().sparse_groups());
  for (double& share : shares) share = random.unit();
  const space::Digits digits = space_.grid_counter().choose_boxes(shares);
  Coordinates point;
  point.reserve(axes_.size());
  for (const Axis& axis : axes_) {
    const std::int64_t digit = digits[axis.parameter];
    point.push_back(digit == space::GridCounter::kOpen
                        ? draw(axis, random)
                        : position_of(axis, space_.parameters()[axis.parameter].domain.at(digit)));
  }
  return point;
}

bool Encoder::snap(Coordinates& point, space::Random& random) const {
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    if (std::isnan(point[i]) || (axis.is_category && point[i] < 0)) point[i] = draw(axis, random);
    point[i] = std::clamp(point[i], axis.low, axis.high);
    if (!axis.levels.empty()) {
      point[i] = axis.levels[axis.nearest(point[i])];
    } else if (!axis.is_continuous) {
      point[i] = position_of(axis, choice_at(axis, point[i]));
    }
  }
  if (std::ranges::count(tied_, true) == 0) return true;
  space::ConfigurationBuilder builder(space_.parameters());
  for (std::size_t index = 0; index < tied_.size(); ++index) {
    if (!tied_[index]) continue;
    const auto axis = axis_of_[index];
    Value choice;
    if (builder.seek(index)) {
      choice =
          axis ? choice_at(axes_[*axis], point[*axis]) : space_.parameters()[index].domain.at(0);
    } else if (axis) {
      point[*axis] = kAbsent;
    }
    if (builder.set(choice) != nullptr) return false;
  }
  return true;
}

}  // namespace winnow::search
