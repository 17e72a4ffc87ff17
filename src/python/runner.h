// Builds the commands that run a Python function. The first two must start in the function's
// folder.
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

/// The command prints what winnow_importer.py finds in the source of an Optuna objective.
std::vector<std::string> importer_command(const std::string& python, const std::string& file,
                                          const std::string& function);

}  // namespace winnow::python
