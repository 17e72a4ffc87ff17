// A running sweep on one screen, for `run` and `status --watch`.
#pragma once

#include <string>
#include <vector>

#include "model/status.h"
#include "os/terminal.h"
#include "store/live_snapshot.h"

namespace winnow::terminal {

/// Returns lines that fit a Screen on this terminal, with room left for the latest messages above
/// them.
std::vector<std::string> draw_live_view(const StatusSummary& summary,
                                        const store::LiveSnapshot& snapshot,
                                        const os::Terminal& terminal, Seconds now);

}  // namespace winnow::terminal
