// Reads [params].
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "space/space.h"

namespace winnow::config {

/// Throws InputError. Doubts that need not stop the sweep go to `warnings`.
space::Space read_params(const Node& params, std::vector<std::string>& warnings);

}  // namespace winnow::config
