// W&B's `parameters` as winnow's [params].
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

struct Parameters {
  config::DocumentNode params;  // in W&B's order, which is by name
  bool is_finite = true;
};

/// Throws InputError.
Parameters translate_parameters(const config::DocumentNode& parameters, bool for_grid,
                                std::vector<std::string>& warnings);

}  // namespace winnow::wandb
