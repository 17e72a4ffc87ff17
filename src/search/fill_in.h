// Completes an entry of `first`.
#pragma once

#include <optional>

#include "search/settings.h"

namespace winnow::search {

/// A configuration that has `values`, each of which must be one of its parameter's: the grid's
/// first, or else a random one. Nothing if none can be found in a moment.
std::optional<space::Configuration> fill_in(const space::Space& space, const Settings& settings,
                                            const Table& values);

}  // namespace winnow::search
