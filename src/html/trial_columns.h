// The trials that a page has, column by column.
#pragma once

#include "html/sweep_results.h"
#include "html/timeline.h"

namespace winnow::html {

/// Each has `name`, `kind` and `values`. Where it has `levels`, its values are positions in those.
/// Null is for what a trial lacks.
List make_columns(const SweepResults& sweep, const SweepResults::Trials& trials,
                  const Timeline& timeline);

}  // namespace winnow::html
