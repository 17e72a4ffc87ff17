// Reads [search].
#pragma once

#include <optional>

#include "config/document.h"
#include "search/settings.h"

namespace winnow::config {

/// Throws InputError. `params` is there for the places of errors.
search::Settings read_search(const Node& table, const Node& params, const space::Space& space,
                             bool has_objective);

/// A duration above 0. `node` may be null. Throws InputError.
std::optional<Seconds> read_time_limit(const Node* node);

}  // namespace winnow::config
