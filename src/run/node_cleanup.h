// Leaves no job or pod behind: at the end of a run, and after one that was killed.
#pragma once

#include "pool/allocation_log.h"
#include "run/runtime.h"
#include "store/sweep_paths.h"
#include "terminal/console.h"

namespace winnow::run {

/// What the last run left out. Nothing in a copy of a directory whose own driver is still alive.
pool::AllocationLog read_allocations(const store::SweepPaths& paths);

/// Removes the jobs and pods among `allocations`, and waits until their trials are gone. What
/// cannot be removed is a warning, stays among them, and makes this false. Throws what
/// Runtime::wait does.
bool remove_leftovers(Runtime& runtime, pool::AllocationLog& allocations,
                      terminal::Console& console);

/// Releases all of this run's nodes, and sees them gone unless `deadline` or a signal comes first.
void give_back(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
               Seconds deadline);

}  // namespace winnow::run
