// Reads [params], and the keys of [search] that shape the space: `zip` and `constraints`.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "config/template.h"
#include "space/space.h"

namespace winnow::config {

/// Throws InputError. Doubts that need not stop the sweep go to `warnings`.
/// With a tracker's table, it accepts what that one's own sweeps may have: a name that starts a
/// quoted one, as with a and "a.b", a group with the keys of a range, and a step wider than its
/// range. With {@hydra} in the command, it accepts the first of these.
space::Space read_space(const DocumentNode& document, std::vector<std::string>& warnings);

/// Returns the node that defines a parameter, or null.
const DocumentNode* definition_of(const DocumentNode& params, std::string_view name);
KeyPaths key_paths_of(const DocumentNode& params);

}  // namespace winnow::config
