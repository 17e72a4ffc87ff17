#include "space/space.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"

namespace winnow::space {

Digest key_of(const Configuration& configuration) {
  return Digest::of(canonical(configuration));
}

std::vector<std::string> Space::names() const {
  std::vector<std::string> all;
  all.reserve(parameters.size());
  for (const Parameter& parameter : parameters) all.push_back(parameter.name);
  return all;
}

const Parameter* Space::continuous() const {
  for (const Parameter& parameter : parameters) {
    if (!parameter.domain.size()) return &parameter;
  }
  return nullptr;
}

std::optional<std::int64_t> Space::size() const {
  std::int64_t product = 1;
  for (const Parameter& parameter : parameters) {
    const auto values = parameter.domain.size();
    if (!values || __builtin_mul_overflow(product, *values, &product)) return std::nullopt;
  }
  return product;
}

bool Space::contains(const Configuration& configuration) const {
  return configuration.size() == parameters.size() &&
         std::ranges::all_of(parameters, [&](const Parameter& parameter) {
           const Value* value = find(configuration, parameter.name);
           return value != nullptr && parameter.domain.contains(*value);
         });
}

Configuration Space::sample(std::int64_t seed, std::int64_t index) const {
  Configuration configuration;
  configuration.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    Random random(seed, parameter.name, index);
    configuration.emplace_back(parameter.name, parameter.domain.sample(random));
  }
  return configuration;
}

std::optional<Configuration> Space::grid_point(std::int64_t index) const {
  Configuration configuration(parameters.size());
  for (std::size_t i = parameters.size(); i-- > 0;) {
    const std::int64_t values = parameters[i].domain.size().value_or(0);
    ensure(values > 0, "a grid is finite");
    configuration[i] = {parameters[i].name, parameters[i].domain.at(index % values)};
    index /= values;
  }
  if (index > 0) return std::nullopt;
  return configuration;
}

std::string Space::signature() const {
  Table domains;
  for (const Parameter& parameter : parameters) {
    domains.emplace_back(parameter.name, parameter.domain.signature());
  }
  return Digest::of(to_json(domains)).hex();
}

}  // namespace winnow::space
