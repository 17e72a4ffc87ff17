// `winnow status --watch`.
#pragma once

#include "store/sweep_paths.h"

namespace winnow::terminal {

/// Follows the sweep on standard output for as long as it has a driver: with the live view on a
/// terminal, and elsewhere with a line for each change. Returns the signal that ended it, or 0.
int watch(const store::SweepPaths& paths);

}  // namespace winnow::terminal
