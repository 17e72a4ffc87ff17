// Translates a Weights & Biases sweep file into a document, which is then validated like any other.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "config/flags.h"
#include "config/load_context.h"

namespace winnow::wandb {

/// This key of a W&B file limits the number of trials.
inline constexpr const char* kBudgetKey = "run_cap";

struct Translation {
  config::DocumentNode document;
  std::vector<std::string> warnings;
  std::vector<std::string> descriptions;  // These are the file's `name` and `description`.
  /// Each names something that the sweep cannot run without, and the flag that gives it.
  std::vector<std::string> missing;
  std::vector<std::string> command_words;  // Some of these may name files.
};

bool is_sweep_file(std::string_view path);

/// Adds the translation to `start`, and applies the flags. Two settings are for W&B files alone:
/// `program`, and `python` for ${interpreter}. Throws InputError.
Translation translate(std::string_view bytes, const std::string& file_name, config::Flags flags,
                      const config::LoadContext& context, config::DocumentNode start = {});

}  // namespace winnow::wandb
