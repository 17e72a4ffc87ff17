#include "space/addition.h"

#include <algorithm>

namespace winnow::space {

List names_outside(const Space& space, const Configuration& params) {
  const std::vector<Parameter>& parameters = space.parameters();
  List names;
  for (const auto& [name, value] : params) {
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    const auto is_inside = [&, &given = value] {
      if (parameter->expr) return canonical(parameter->expr->evaluate(params)) == canonical(given);
      if (!parameter->zip) return parameter->domain.find(given).has_value();
      return std::ranges::any_of(parameter->zip->column, [&](const Value& own) {
        return canonical(own) == canonical(given);
      });
    };
    if (parameter == parameters.end() || !is_inside()) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> names_lacking(const Space& space, const Configuration& params) {
  std::vector<std::string> names;
  for (const Parameter& parameter : space.parameters()) {
    if (find(params, parameter.name) == nullptr &&
        (!parameter.when || parameter.when->holds(params)))
      names.push_back(parameter.name);
  }
  return names;
}

bool still_admits(const Space& space, const Configuration& params, const List& outside) {
  if (!names_lacking(space, params).empty()) return false;
  const std::vector<std::string> known = space.names();
  return std::ranges::all_of(names_outside(space, params), [&](const Value& name) {
    return std::ranges::count(outside, name) > 0 && std::ranges::count(known, to_text(name)) > 0;
  });
}

}  // namespace winnow::space
