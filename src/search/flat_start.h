// Finds the part at the start of a training in which all configurations look alike, as during a
// warm-up. Nothing is stopped there, and no model learns from it.
#pragma once

#include "search/trial_costs.h"

namespace winnow::search {

/// Returns that part as a share of a training. It is 0 until two trials have completed.
double find_flat_start(const History& history, const TrialCosts& costs);

}  // namespace winnow::search
