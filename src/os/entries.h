// Inspects and creates the entries of a folder without ever following a link.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::os {

struct EntryStatus {
  enum class Type : std::uint8_t { kFile, kFolder, kLink, kOther };

  Type type = Type::kOther;
  std::int64_t permissions = 0;
  Bytes size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t accessed_ns = 0;
  std::int64_t changed_ns = 0;
};

std::optional<EntryStatus> entry_status(const std::string& path);
std::optional<EntryStatus> entry_status(const Fd& folder, const std::string& path);
/// This one alone follows a link.
std::optional<EntryStatus> followed_status(const std::string& path);
/// Returns the wall clock in the unit of these times.
std::int64_t clock_ns();
bool is_real_folder(const std::string& path);
/// Returns false for a folder that is missing.
bool is_unreadable_folder(const std::string& path);
std::string read_link(const std::string& path);

// On failure these return false or an empty descriptor, and errno says why.

/// Returns where an open file or folder is now, which is no valid path once it is deleted.
std::string path_of(const Fd& file);

Fd open_real_file(const std::string& path);
/// Creates a file that only this user may read. Fails if anything of that name is there.
Fd create_private_file(const std::string& path);
[[nodiscard]] bool set_times(const std::string& path, std::int64_t accessed_ns,
                             std::int64_t modified_ns);
[[nodiscard]] bool make_link(const std::string& path, const std::string& target);
/// Fails if anything of that name is there. Its owner may always enter it and write to it.
[[nodiscard]] bool make_new_folder(const std::string& path, std::int64_t permissions);
/// Leaves out the set-id and sticky bits.
[[nodiscard]] bool set_mode_and_time(const Fd& file, std::int64_t permissions,
                                     std::int64_t modified_ns);

/// Returns this user's folder for temporary files, which no one else may enter. Throws SystemError.
std::string private_temporary_folder();

}  // namespace winnow::os
