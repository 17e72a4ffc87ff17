#include "insight/parameter_info.h"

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

ParameterInfo read_parameter(const std::string& name, const Value& written) {
  ParameterInfo parameter{
      name,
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
    return parameter;
  const auto [low, high] = std::ranges::minmax(numbers);
  parameter.min = low;
  parameter.max = high;
  // A list such as 0.001, 0.01, 0.1 is logarithmic, because its median is near its low end.
  std::ranges::sort(numbers);
  parameter.log =
      low > 0 && high >= 8 * low && numbers[(numbers.size() - 1) / 2] < low + ((high - low) / 4);
  return parameter;
}

}  // namespace

std::vector<ParameterInfo> read_parameters(const Value& definition,
                                           std::span<const std::string> names) {
  std::vector<ParameterInfo> parameters;
  for (const std::string& name : names) {
    const Value* written = definition_of(definition["params"], name);
    parameters.push_back(read_parameter(name, written != nullptr ? *written : Value()));
  }
  return parameters;
}

}  // namespace winnow::insight
