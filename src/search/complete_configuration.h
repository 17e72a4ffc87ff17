// This completes an entry of `search.first` that gives only some of the parameters.
#pragma once

#include <optional>

#include "search/settings.h"

namespace winnow::search {

/// Returns a configuration that has `values`, each of which must be in its parameter's domain. It
/// is the grid's first, or else a random one. Returns nothing if a short search finds none.
std::optional<space::Configuration> complete_configuration(const space::Space& space,
                                                           const Settings& settings,
                                                           const Table& values);

}  // namespace winnow::search
