// Translates W&B's `command`, turning its macros into placeholders.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/load_context.h"

namespace winnow::wandb {

/// Holds what ${interpreter} and ${program} stand for.
struct Program {
  std::string interpreter = "python";
  std::optional<std::string> file{};
};

struct Command {
  config::DocumentNode items;
  config::DocumentNode env;          // These variables had to move out of the command.
  std::vector<std::string> literal;  // These items have no placeholders, and are not escaped.
  bool lacks_program = false;
};

/// `params` must already be translated. Throws InputError.
Command translate_command(const config::DocumentNode& written, const config::DocumentNode& params,
                          const Program& program, const config::LoadContext& context,
                          std::vector<std::string>& warnings);

/// Returns the placeholder for an item that is one of the macros for arguments.
std::optional<std::string> placeholder_for(const std::string& item);

}  // namespace winnow::wandb
