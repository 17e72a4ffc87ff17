// Translates W&B's `early_terminate` into ASHA at the same bands.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

/// Returns the [early_stop] table. Throws InputError.
config::DocumentNode translate_hyperband(const config::DocumentNode& early_terminate,
                                         std::vector<std::string>& warnings);

}  // namespace winnow::wandb
