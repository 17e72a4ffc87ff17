// A keeper is a process that runs workers for an agent, one after another.
//
// It reads the worker's output itself, so a trial that prints without end slows only its own
// keeper. It reports the end only when the whole tree is gone. When the agent's socket closes, it
// stops the worker and then returns.
#pragma once

#include <span>
#include <string>

#include "os/fd.h"

namespace winnow::agent {

inline constexpr const char* kKeeperName = "winnow-keeper";

void run_keeper(os::Fd socket);

/// Runs a keeper that a fork server has started. The words are numbers: the pid and the socket of
/// its ForkHelper, the agent's socket, and any descriptors to keep open.
void run_forking_keeper(std::span<const std::string> words);

}  // namespace winnow::agent
