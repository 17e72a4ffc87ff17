// A running sweep on one screen, for `run` and `status --watch`.
#pragma once

#include <string>
#include <vector>

#include "base/progress.h"
#include "os/terminal.h"
#include "store/glance.h"

namespace winnow::report {

/// Lines that fit a Screen on this terminal, with room left for the latest messages above them.
std::vector<std::string> draw_live_view(const Gist& gist, const store::Glance& glance,
                                        const os::Terminal& terminal, Seconds now);

}  // namespace winnow::report
