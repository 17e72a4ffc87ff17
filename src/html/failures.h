// Failed trials, grouped by why they failed and by what they said last.
#pragma once

#include "html/study.h"

namespace winnow::html {

/// `groups`, the largest first; and how many trials were `read`, `of` how many.
Table group_failures(const Study& study);

}  // namespace winnow::html
