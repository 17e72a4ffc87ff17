// This groups failed trials by why they failed and by their last error message.
#pragma once

#include "html/sweep_results.h"

namespace winnow::html {

/// Returns `groups`, the largest first, and says how many trials were `read`, `of` how many.
Table group_failures(const SweepResults& sweep);

}  // namespace winnow::html
