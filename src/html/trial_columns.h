// This makes the report's table of trials, column by column.
#pragma once

#include "html/sweep_results.h"
#include "html/timeline.h"

namespace winnow::html {

/// Each column has `name`, `kind` and `values`. If it has `levels`, its values are positions in
/// those. A value is null where the trial lacks it.
List make_columns(const SweepResults& sweep, const SweepResults::Trials& trials,
                  const Timeline& timeline);

}  // namespace winnow::html
