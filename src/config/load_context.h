// Holds what a sweep's definition depends on, besides its document.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace winnow::config {

struct LoadContext {
  std::string default_name;
  std::string base_folder;     // Relative paths start from this absolute one.
  bool in_allocation = false;  // This is true inside a Slurm allocation.
  /// Returns a file's bytes, or at least more than kMaxFileSize of them. Throws InputError.
  std::function<std::string(const std::string& path)> read_file{};
  std::function<std::optional<std::string>(const std::string& name)> variable{};
  /// If the document was translated from another format, advice names that format's key for the
  /// number of trials.
  std::string foreign_budget_key{};
};

}  // namespace winnow::config
