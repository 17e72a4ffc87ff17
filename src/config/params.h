// Reads [params], and the keys of [search] that shape the space: `zip` and `constraints`.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "space/space.h"

namespace winnow::config {

/// Throws InputError. Doubts that need not stop the sweep go to `warnings`.
space::Space read_space(const Node& params, const Node& search, std::vector<std::string>& warnings);

/// Where a parameter was defined; null if it was not.
const Node* definition_of(const Node& params, std::string_view name);

}  // namespace winnow::config
