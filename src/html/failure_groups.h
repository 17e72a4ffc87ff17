// Failed trials, grouped by why they failed and by what they said last.
#pragma once

#include "html/sweep_results.h"

namespace winnow::html {

/// `groups`, the largest first; and how many trials were `read`, `of` how many.
Table group_failures(const SweepResults& sweep);

}  // namespace winnow::html
