// W&B's distributions: which one a parameter has, and the range that draws the same numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

// All of these throw InputError.

/// As stated, or as its keys imply.
std::string distribution_of(const config::Node& parameter, const std::string& name);
const config::Node& required(const config::Node& parameter, std::string_view key,
                             const std::string& name);

struct Numeric {
  std::string name;
  std::string distribution;
  bool for_grid = false;
};

config::Node translate_range(const config::Node& parameter, const Numeric& numeric,
                             std::vector<std::string>& warnings);

}  // namespace winnow::wandb
