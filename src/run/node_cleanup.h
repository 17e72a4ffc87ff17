// Leaves no job, pod or held trial behind: at the end of a run, and after one that was killed.
#pragma once

#include "pool/allocation_log.h"
#include "run/runtime.h"
#include "store/sweep_paths.h"
#include "terminal/console.h"

namespace winnow::run {

/// Reads what the last run left behind. A copy of a directory whose driver is alive has nothing.
pool::AllocationLog read_allocations(const store::SweepPaths& paths);

/// Removes the jobs and pods among `allocations`, and waits until their trials are gone. Any that
/// cannot be removed get a warning and stay in the log, and the result is then false. Throws what
/// Runtime::wait does.
bool remove_leftovers(Runtime& runtime, pool::AllocationLog& allocations,
                      terminal::Console& console);

/// Has the hosts that may hold trials end them, except those of these pools, where they can be
/// adopted. One that cannot be reached gets a warning, and the result is then false. Throws what
/// Runtime::wait does.
bool end_held_trials(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                     const std::vector<config::Pool>& spared = {});

/// Releases all of this run's nodes, and waits for them to end, until `deadline` or a signal.
void release_nodes(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                   Seconds deadline);

}  // namespace winnow::run
