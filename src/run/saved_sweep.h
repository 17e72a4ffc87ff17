// Saves a sweep's definition with each run, so that `winnow confirm` can run more of its trials
// without being given the file and the flags again.
#pragma once

#include "run/load_sweep.h"
#include "store/writer.h"

namespace winnow::run {

/// Returns what the store keeps of a run. In the saved sweep, the secrets of [env] become
/// references to variables. It is null if there are any others.
store::Invocation invocation_of(const LoadedSweep& loaded, Seconds started_at);

/// Loads the sweep as it last ran, with the pool file and the flags of `source` applied. Throws
/// InputError or StoreError.
LoadedSweep load_saved(const store::SweepPaths& paths, const Source& source);
/// Loads only its space, which needs no variable and no other file. Throws likewise.
space::Space load_saved_space(const store::SweepLock& lock);

}  // namespace winnow::run
