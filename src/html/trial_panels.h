// Gathers what the report shows of a trial that is picked, beyond its row.
#pragma once

#include <span>

#include "html/sweep_results.h"

namespace winnow::html {

/// Returns each trial's curve, command, and why it ended, by its id. It takes the trials in the
/// order given, until their size reaches a limit.
Table make_panels(const SweepResults& sweep, std::span<const TrialId> trials);

}  // namespace winnow::html
