// One run of a sweep, from its files to its exit code. Everything that can be refused is checked
// before anything is written.
#pragma once

#include "run/load_sweep.h"

namespace winnow::run {

/// Returns the exit code, or throws an Error.
int run_session(const Options& options);
/// Runs only the race that the sweep's `search.confirm` asks for.
int run_race(LoadedSweep loaded, const Options& options);

}  // namespace winnow::run
