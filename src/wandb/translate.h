// A Weights & Biases sweep file as a document of ours, which is then validated like any other.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "config/flags.h"
#include "config/load_context.h"

namespace winnow::wandb {

struct Translation {
  config::DocumentNode document;
  std::vector<std::string> warnings;
  std::vector<std::string> labels;  // its name and description
  /// What it cannot run without, each with its place and the flag that gives it.
  std::vector<std::string> gaps;
  std::vector<std::string> words;  // of its command, which may name files
};

bool is_sweep_file(std::string_view path);

/// Added to what `start` has, and with the flags applied. Two settings are for W&B files alone:
/// `program`, and `python` for
/// ${interpreter}. Throws InputError.
Translation translate(std::string_view bytes, const std::string& file_name, config::Flags flags,
                      const config::LoadContext& context, config::DocumentNode start = {});

}  // namespace winnow::wandb
