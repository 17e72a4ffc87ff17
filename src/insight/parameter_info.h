// What a sweep's stored definition says of each parameter.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/value.h"

namespace winnow::insight {

struct ParameterInfo {
  std::string name;
  bool log = false;
  bool is_derived = false;
  bool is_range = false;  // and not a list
  // Of a range, or of a list of three or more numbers.
  std::optional<double> min{};
  std::optional<double> max{};
};

std::vector<ParameterInfo> read_parameters(const Value& definition,
                                           std::span<const std::string> names);

}  // namespace winnow::insight
