// How to start the Python that runs a function. Both kinds start in the function's folder.
#pragma once

#include <string>
#include <vector>

#include "protocol/messages.h"

namespace winnow::python {

struct Invocation {
  std::vector<std::string> argv;
  std::vector<std::string> variables;  // "NAME=value", or "NAME" to remove one
};

/// Imports the function, goes to `workdir`, and calls it once.
Invocation call_command(const protocol::Function& function, const std::string& workdir,
                        std::vector<std::string> variables);

/// The fork server, whose keepers are the executable `winnow`.
Invocation fork_server_command(const protocol::Function& function, const std::string& winnow);

}  // namespace winnow::python
