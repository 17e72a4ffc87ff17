// W&B's `command`, with its macros as placeholders.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/load_context.h"

namespace winnow::wandb {

/// What ${interpreter} and ${program} stand for.
struct Program {
  std::string interpreter = "python";
  std::optional<std::string> file{};
};

struct Command {
  config::DocumentNode items;
  config::DocumentNode env;          // what had to leave the command
  std::vector<std::string> literal;  // the items without placeholders, as they will run
  bool lacks_program = false;
};

/// `params` has been translated. Throws InputError.
Command translate_command(const config::DocumentNode& written, const config::DocumentNode& params,
                          const Program& program, const config::LoadContext& context,
                          std::vector<std::string>& warnings);

/// The placeholder for an item that is one of the macros for arguments.
std::optional<std::string> placeholder_for(const std::string& item);

}  // namespace winnow::wandb
