// Builds the commands that run a Python function. Both must start in the function's folder.
#pragma once

#include <string>
#include <vector>

#include "protocol/messages.h"

namespace winnow::python {

struct Invocation {
  std::vector<std::string> argv;
  std::vector<std::string> variables;  // Each is "NAME=value", or "NAME" to remove one.
};

/// The command imports the function, enters `workdir`, and calls the function once.
Invocation call_command(const protocol::Function& function, const std::string& workdir,
                        std::vector<std::string> variables);

/// The command runs a fork server, whose keepers are the executable `winnow`.
Invocation fork_server_command(const protocol::Function& function, const std::string& winnow);

}  // namespace winnow::python
