// Reads the sweeps that `search.learn_from` names. It never writes to them.
#pragma once

#include "run/load_sweep.h"

namespace winnow::run {

/// Sets the search's `earlier`. Throws InputError.
void read_earlier_sweeps(LoadedSweep& loaded);

}  // namespace winnow::run
