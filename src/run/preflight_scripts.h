// Checks whether the files that a sweep's command names exist, and whether they have changed.
#pragma once

#include <optional>
#include <string>

#include "run/load_sweep.h"

namespace winnow::run {

/// Returns an error with file and line if the first trial's folder, program or script is missing.
/// Returns nothing where only running the trial could tell.
std::optional<std::string> find_missing_program(const LoadedSweep& loaded);

/// Returns a digest of each script in the command, by its name there. Data files are left out.
Table digest_scripts(const LoadedSweep& loaded);

}  // namespace winnow::run
