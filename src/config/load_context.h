// What a sweep's definition depends on, besides its document.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace winnow::config {

struct LoadContext {
  std::string default_name;
  std::string base_folder;     // absolute; relative paths start there
  bool in_allocation = false;  // of Slurm's
  /// Gives a file's bytes, or at least more than kLargestFile of them. Throws InputError.
  std::function<std::string(const std::string& path)> read_file{};
  std::function<std::optional<std::string>(const std::string& name)> variable{};
  bool is_wandb_file = false;  // so advice must be in its terms
};

}  // namespace winnow::config
