// W&B's distributions: which one a parameter has, and the range that draws the same numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

// All of these throw InputError.

/// As stated, or as its keys imply.
std::string distribution_of(const config::DocumentNode& parameter, const std::string& name);
const config::DocumentNode& required(const config::DocumentNode& parameter, std::string_view key,
                                     const std::string& name);

struct Numeric {
  std::string name;
  std::string distribution;
  bool for_grid = false;
};

config::DocumentNode translate_range(const config::DocumentNode& parameter, const Numeric& numeric,
                                     std::vector<std::string>& warnings);

}  // namespace winnow::wandb
