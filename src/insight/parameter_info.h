// This reads what a sweep's stored definition says of each parameter.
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
  bool is_range = false;  // Otherwise it is a list.
  // Only a range, or a list of three or more numbers, has these.
  std::optional<double> min{};
  std::optional<double> max{};
};

std::vector<ParameterInfo> read_parameters(const Value& definition,
                                           std::span<const std::string> names);

}  // namespace winnow::insight
