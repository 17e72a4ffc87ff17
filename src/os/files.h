// Handles files and folders by path. Failures are values where callers can word them better.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"

namespace winnow::os {

/// Reads at most `limit` bytes. On failure it returns nothing, and errno says why.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = SIZE_MAX);
/// On failure the descriptor is empty, and errno says why.
Fd open_to_read(const std::string& path);
/// Creates or empties the file. On failure the descriptor is empty, and errno says why.
Fd create_file(const std::string& path);
/// Creates the file if need be. On failure the descriptor is empty, and errno says why.
Fd open_to_append(const std::string& path);
/// Throws SystemError.
void write_file(const std::string& path, std::string_view content, bool executable = false);
/// Makes the folder and any missing parent. Returns false if it was there. Throws SystemError.
bool make_folder(const std::string& path);
/// Renames the path to the first free one of "PATH.1", "PATH.2" and so on. Throws SystemError.
std::string move_aside(const std::string& path);
/// Removes a file, a link or a folder with all that it holds, as far as that is allowed.
void remove_tree(const std::string& path);
/// Returns the names in a folder, sorted, or none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
/// Returns the paths that exist and match, sorted. In the absolute pattern, only `*` is special.
std::vector<std::string> expand_stars(const std::string& pattern);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_program(const std::string& path);

/// Returns `path` as seen from `base`, which is `path` itself if that is absolute.
std::string resolve(const std::string& base, const std::string& path);
/// Replaces a leading `~` by the home folder.
std::string expand_home(const std::string& path);
/// Returns an absolute path without links or dots. Its end need not exist.
std::string absolute(const std::string& path);
/// Makes a path below the current folder relative to that, for messages.
std::string shorten(const std::string& path);
/// Shortens the path, and makes it safe to print.
std::string shown(const std::string& path);

}  // namespace winnow::os
