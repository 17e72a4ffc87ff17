#include "space/parameter.h"

#include <algorithm>
#include <numeric>

namespace winnow::space {

ConfigurationBuilder::ConfigurationBuilder(std::span<const Parameter> parameters)
    : parameters_(parameters), rows_(parameters.size()) {
  configuration_.reserve(parameters.size());
  owners_.reserve(parameters.size());
}

bool ConfigurationBuilder::seek(std::size_t index) {
  while (!owners_.empty() && owners_.back() >= index) {
    owners_.pop_back();
    configuration_.pop_back();
  }
  current_ = index;
  const Parameter& parameter = parameters_[index];
  present_ = !parameter.when || parameter.when->holds(configuration_);
  if (parameter.zip)
    return parameter.zip->leader == index && (present_ || parameter.zip->always_chosen);
  return present_ && !parameter.expr;
}

const Expression* ConfigurationBuilder::set(const Value& choice) {
  const Parameter& parameter = parameters_[current_];
  if (parameter.zip) rows_[current_] = static_cast<std::size_t>(choice.or_empty<std::int64_t>());
  if (present_) {
    if (owners_.empty() || owners_.back() != current_) {
      owners_.push_back(current_);
      configuration_.emplace_back(parameter.name, Value());
    }
    Value& value = configuration_.back().second;
    if (parameter.zip) {
      value = parameter.zip->column[rows_[parameter.zip->leader]];
    } else {
      value = parameter.expr ? parameter.expr->evaluate(configuration_) : choice;
    }
  }
  for (const Expression& check : parameter.checks) {
    if (check.is_false(configuration_)) return &check;
  }
  return nullptr;
}

std::vector<std::size_t> inputs_of(std::span<const Parameter> parameters, std::size_t index) {
  const Parameter& parameter = parameters[index];
  std::vector<std::size_t> inputs;
  const auto add = [&](const Expression& expression) {
    for (const std::size_t position : expression.positions()) {
      if (position < index) inputs.push_back(position);
    }
  };
  if (parameter.when) add(*parameter.when);
  if (parameter.expr) add(*parameter.expr);
  std::ranges::for_each(parameter.checks, add);
  if (parameter.zip && parameter.zip->leader != index) inputs.push_back(parameter.zip->leader);
  return inputs;
}

std::vector<std::size_t> find_groups(std::span<const Parameter> parameters) {
  std::vector<std::size_t> groups(parameters.size());
  std::iota(groups.begin(), groups.end(), 0);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    for (const std::size_t input : inputs_of(parameters, index)) {
      const std::size_t first = std::min(groups[input], groups[index]);
      const std::size_t other = std::max(groups[input], groups[index]);
      if (first != other) std::ranges::replace(groups, other, first);
    }
  }
  return groups;
}

}  // namespace winnow::space
