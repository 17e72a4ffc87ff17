// Translates W&B's `parameters` into winnow's [params].
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

struct Parameters {
  config::DocumentNode params;  // They are sorted by name, as in W&B.
  bool is_finite = true;
};

/// Throws InputError.
Parameters translate_parameters(const config::DocumentNode& parameters, bool for_grid,
                                std::vector<std::string>& warnings);

}  // namespace winnow::wandb
