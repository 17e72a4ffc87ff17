#include "insight/axes.h"

#include <algorithm>
#include <cmath>

namespace winnow::insight {
namespace {

const Value* definition_of(const Value& group, std::string_view name) {
  for (const auto& [key, child] : group.or_empty<Table>()) {
    if (key == name) return &child;
    if (!name.starts_with(key + ".")) continue;
    if (const Value* inner = definition_of(child, name.substr(key.size() + 1))) return inner;
  }
  return nullptr;
}

Axis read_axis(const std::string& name, const Value& written) {
  Axis axis{name,
            written["log"] == true,
            !written["expr"].is_null(),
            !written["min"].is_null() || !written["mean"].is_null() || !written["alpha"].is_null(),
            written["min"].number(),
            written["max"].number()};
  const List& listed =
      (written.get<List>() != nullptr ? written : written["values"]).or_empty<List>();
  std::vector<double> numbers;
  for (const Value& item : listed) numbers.push_back(item.number().value_or(NAN));
  if (numbers.size() < 3 ||
      !std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }))
    return axis;
  const auto [low, high] = std::ranges::minmax(numbers);
  axis.min = low;
  axis.max = high;
  // Such as 0.001, 0.01, 0.1, whose middle is nearer that of a log scale.
  std::ranges::sort(numbers);
  axis.log =
      low > 0 && high >= 8 * low && numbers[(numbers.size() - 1) / 2] < low + ((high - low) / 4);
  return axis;
}

}  // namespace

std::vector<Axis> read_axes(const Value& definition, std::span<const std::string> names) {
  std::vector<Axis> axes;
  for (const std::string& name : names) {
    const Value* written = definition_of(definition["params"], name);
    axes.push_back(read_axis(name, written != nullptr ? *written : Value()));
  }
  return axes;
}

}  // namespace winnow::insight
