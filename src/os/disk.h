// Queries file systems, and changes files in place.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::os {

/// Returns whether other hosts may see the same files, without sharing memory or, perhaps, locks.
bool is_on_network(const std::string& path);
/// Returns the space that this user may still write, if known. It is 0 when inodes have run out.
std::optional<Bytes> free_space(const std::string& path);
bool is_writable(const std::string& path);

std::optional<Bytes> file_size(const std::string& path);
/// Returns text that survives a rename but differs for a copy, or "" if there is no file.
std::string file_identity(const std::string& path);
/// Returns text that changes whenever the file is written or replaced, or "" if there is no file.
std::string file_version(const std::string& path);

// On failure these return false or an empty descriptor, and errno says why.

/// Fails if the file is there, which holds between hosts too.
Fd create_new_file(const std::string& path);
/// Replaces the content in place, so that it takes no new room unless it grows.
[[nodiscard]] bool overwrite(const Fd& file, std::string_view content);
/// Waits until the disk, or the file server, has the file's content.
[[nodiscard]] bool sync_file(const Fd& file);
/// Makes a file that really takes `size` on the disk.
[[nodiscard]] bool preallocate(const std::string& path, Bytes size);
[[nodiscard]] bool rename_file(const std::string& from, const std::string& to);
bool remove_file(const std::string& path);
/// Fails unless the folder is empty.
bool remove_folder(const std::string& path);
/// The descriptor becomes readable whenever a process on this host puts a file in the folder.
Fd watch_folder(const std::string& path);

/// Reads up to `size` bytes from `offset`, and fewer at the end of the file or on an error.
std::string read_at(const Fd& file, Bytes offset, Bytes size);
[[nodiscard]] bool write_at(const Fd& file, Bytes offset, std::string_view bytes);
[[nodiscard]] bool truncate_file(const Fd& file, Bytes size);

}  // namespace winnow::os
