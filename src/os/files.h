// Files and folders, by path. Failures are values where callers have something better to say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"

namespace winnow::os {

/// At most `limit` bytes of the file. Nothing if it cannot be read; errno says why.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = SIZE_MAX);
/// Empty on failure; errno says why.
Fd open_to_read(const std::string& path);
/// Creates or empties the file. Empty on failure; errno says why.
Fd create_file(const std::string& path);
/// Throws SystemError.
void write_file(const std::string& path, std::string_view content, bool executable = false);
/// Makes the folder and any missing parent. False if it was there. Throws SystemError.
bool make_folder(const std::string& path);
/// Renames it to the first free one of "PATH.1", "PATH.2" and so on. Throws SystemError.
std::string move_aside(const std::string& path);
/// Removes a file, a link or a folder with all that it holds, as far as that is allowed.
void remove_tree(const std::string& path);
/// The names in a folder, sorted. None if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_program(const std::string& path);

/// `path` as seen from `base`: itself if it is absolute.
std::string resolve(const std::string& base, const std::string& path);
/// With the home folder for a leading `~`.
std::string expand_home(const std::string& path);
/// An absolute path without links or dots. Its end need not exist.
std::string absolute(const std::string& path);
/// Relative to the current folder where it is below that, for messages.
std::string shorten(const std::string& path);
/// The same, safe to print.
std::string shown(const std::string& path);

}  // namespace winnow::os
