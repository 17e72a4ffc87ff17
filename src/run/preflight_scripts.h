// The files that a sweep's command names: whether they are there, and whether they have changed.
#pragma once

#include <optional>
#include <string>

#include "run/load_sweep.h"

namespace winnow::run {

/// Why the first trial could not start, with file and line: its folder, its program, or the script
/// that it hands to an interpreter is missing. What only running it could tell is given the
/// benefit.
std::optional<std::string> find_missing_program(const LoadedSweep& loaded);

/// A digest of each script in the command, by its name there. Data files are left out.
Table digest_scripts(const LoadedSweep& loaded);

}  // namespace winnow::run
