// From the name that a user gives a sweep to its directory.
#pragma once

#include "cli/commands.h"
#include "store/layout.h"

namespace winnow::cli {

/// Throws InputError unless the sweep has been run.
store::Layout locate(const SweepName& name);

}  // namespace winnow::cli
