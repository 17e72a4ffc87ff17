// Finds which of W&B's distributions a parameter has, and the range that draws the same numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

// All of these throw InputError.

/// Returns the distribution that the parameter states, or that its keys imply.
std::string distribution_of(const config::DocumentNode& parameter, const std::string& name);
const config::DocumentNode& required(const config::DocumentNode& parameter, std::string_view key,
                                     const std::string& name);

/// Translates any distribution but a constant or a categorical one.
config::DocumentNode translate_range(const config::DocumentNode& parameter, const std::string& name,
                                     bool for_grid, std::vector<std::string>& warnings);

}  // namespace winnow::wandb
