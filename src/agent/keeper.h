// A keeper: the process that runs attempts for an agent, one after another.
//
// It reads the attempt's output itself, so a trial that prints without end slows only its own
// keeper. It reports the end only when the whole tree is gone. When the agent's socket closes, it
// stops the attempt and then returns.
#pragma once

#include "os/fd.h"

namespace winnow::agent {

void run_keeper(os::Fd socket);

}  // namespace winnow::agent
