// Reads the entries of a folder without inspecting each, which keeps a large folder cheap.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "os/entries.h"

namespace winnow::os {

struct FolderEntry {
  std::string name;
  EntryStatus::Type type = EntryStatus::Type::kOther;
};

/// Stops when `visit` returns false. A folder that cannot be read has no entries.
void for_each_entry(const std::string& folder, const std::function<bool(FolderEntry)>& visit);
/// Returns any `most` of the entries, sorted by name.
std::vector<FolderEntry> read_folder(const std::string& folder, std::size_t most = SIZE_MAX);

/// Moves a file or a folder, also to another file system. On failure, errno says why.
[[nodiscard]] bool move_entry(const std::string& from, const std::string& to);
/// Copies a file's content, permissions and time. On failure, errno says why.
[[nodiscard]] bool copy_file(const std::string& from, const std::string& to);

}  // namespace winnow::os
