// Reads what follows `-p NAME=`: a range such as 1..8, or values and sweeps as Hydra writes them.
#pragma once

#include <string>
#include <string_view>

#include "config/document.h"

namespace winnow::config {

enum class Dialect : std::uint8_t {
  kOurs,
  kHydra,        // Every number is one, and 1..8 is text.
  kHydraOptuna,  // A range also includes its stop, as for Hydra's Optuna sweeper.
};

/// Returns the definition that a sweep file would have for the same values. Throws InputError.
DocumentNode read_param_spec(std::string_view spec, const std::string& origin,
                             Dialect dialect = Dialect::kOurs);

}  // namespace winnow::config
