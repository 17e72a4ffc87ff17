// Walks a project by names alone, to tell its code from its data. It stops early in a large folder
// of data, so its cost does not grow with that.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "os/entries.h"
#include "project/ignore_rules.h"

namespace winnow::project {

/// A trial's copy has at most this many files, folders and links of the project.
inline constexpr std::int64_t kMostItems = 20'000;
/// A folder without code that has more entries, at any depth, is linked as a whole.
inline constexpr std::int64_t kMostInSmallFolder = 1'000;

/// The project is past a limit. The text completes "it has ...".
struct TooLarge : InputError {
  using InputError::InputError;
};

/// Returns the whole message, with the ways out.
std::string explain(const TooLarge& error, const std::string& folder);

struct Found {
  std::string name;
  os::EntryStatus::Type type = os::EntryStatus::Type::kFolder;
  std::string
      link{};  // A link that stays in the project has this target, and any other is followed.
  bool is_ignored = false;
  bool is_shared = false;
  bool is_outside = false;  // It is reached through a link.
  bool has_code = false;
  std::int64_t entries = 0;  // This is a lower bound for a folder that is not small.
  std::vector<Found> children{};

  [[nodiscard]] bool is_large() const { return !has_code && entries > kMostInSmallFolder; }
};

/// All of these paths are absolute.
struct SurveyPaths {
  std::string start;
  std::set<std::string> shared{};
  std::set<std::string> omitted{};
  bool shares_folders = false;  // Every folder below the start is shared.
};

/// Throws TooLarge.
Found survey(IgnoreRules& rules, const SurveyPaths& paths);

}  // namespace winnow::project
