// W&B's `command`, with its macros as placeholders.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/surroundings.h"

namespace winnow::wandb {

/// What ${interpreter} and ${program} stand for.
struct Program {
  std::string interpreter = "python";
  std::optional<std::string> file{};
};

struct Command {
  config::Node items;
  config::Node env;                  // what had to leave the command
  std::vector<std::string> literal;  // the items without placeholders, as they will run
  bool lacks_program = false;
};

/// `params` has been translated. Throws InputError.
Command translate_command(const config::Node& written, const config::Node& params,
                          const Program& program, const config::Surroundings& surroundings,
                          std::vector<std::string>& warnings);

/// The placeholder for an item that is one of the macros for arguments.
std::optional<std::string> placeholder_for(const std::string& item);

}  // namespace winnow::wandb
