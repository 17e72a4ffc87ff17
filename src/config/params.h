// Reads [params], and the keys of [search] that shape the space: `zip` and `constraints`.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "config/wandb_spelling.h"
#include "space/space.h"

namespace winnow::config {

/// Throws InputError. Doubts that need not stop the sweep go to `warnings`.
/// For W&B, a parameter's name may be the start of a quoted one, as with a and "a.b".
space::Space read_space(const DocumentNode& params, const DocumentNode& search, bool for_wandb,
                        std::vector<std::string>& warnings);

/// Where a parameter was defined; null if it was not.
const DocumentNode* definition_of(const DocumentNode& params, std::string_view name);
Paths paths_of(const DocumentNode& params);

}  // namespace winnow::config
