// The agent runs one node's trials for a driver, to which it speaks on stdin and stdout.
#pragma once

#include <optional>

#include "base/units.h"

namespace winnow::agent {

/// Stops the trials when stdin ends, and returns once every descendant has gone. With a `lease`, as
/// on another machine, it also does so when the driver has been silent for that long.
void run_agent(std::optional<Seconds> lease);

}  // namespace winnow::agent
