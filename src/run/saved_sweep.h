// Saves a sweep's definition with each run, so that `winnow confirm` can run more of its trials
// without being given the file and the flags again.
#pragma once

#include "run/load_sweep.h"

namespace winnow::run {

/// The secrets of [env] become references to variables. Returns null if there are any others.
Value save_sweep(const LoadedSweep& loaded);

/// Loads the sweep as it last ran, with the pool file and the flags of `source` applied. Throws
/// InputError or StoreError.
LoadedSweep load_saved(const store::SweepPaths& paths, const Source& source);

}  // namespace winnow::run
