// The agent: runs one node's trials for a driver, to which it speaks on stdin and stdout.
// When stdin ends, it stops its trials and returns once every process under it has gone.
#pragma once

namespace winnow::agent {

void run_agent();

}  // namespace winnow::agent
