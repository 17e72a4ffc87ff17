// Reads `search.zip`.
#pragma once

#include <span>
#include <vector>

#include "config/document.h"
#include "space/parameter.h"

namespace winnow::config {

/// Makes the parameters of each group advance together. `definitions` has one for each parameter.
/// Throws InputError.
void apply_zips(const DocumentNode& zips, std::span<const DocumentNode* const> definitions,
                std::vector<space::Parameter>& parameters);

}  // namespace winnow::config
