// Finds a sweep's directory from the name that a user gives.
#pragma once

#include "run/options.h"
#include "store/sweep_paths.h"

namespace winnow::run {

/// Throws InputError unless the sweep has been run.
store::SweepPaths locate(const SweepName& name);

}  // namespace winnow::run
