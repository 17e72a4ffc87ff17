// Tells from names and contents what a file or a folder of a project is.
#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

namespace winnow::project {

/// Python keeps its bytecode here. That is never part of a project, nor a trial's output.
inline constexpr std::string_view kBytecodeFolder = "__pycache__";
inline constexpr Bytes kLargestCode = 16 * kMiB;

bool is_program_file(std::string_view path);
bool is_config_file(std::string_view path);
inline bool is_code_file(std::string_view path) {
  return is_program_file(path) || is_config_file(path);
}

/// Holds for what winnow and Python put into a project, and which is no part of it.
bool is_generated(std::string_view name);
/// Holds for .git, .env and the like, which are never copied, stored or sent unasked.
bool is_always_shared(std::string_view name);
/// Holds for a virtual environment of Python or conda, and for a sweep directory.
bool is_shared_folder(const std::string& path);
bool is_sweep_directory(const std::string& path);

std::string digest_of(std::string_view content);
/// Equals `digest_of` up to kLargestCode, and covers the size and samples of a larger file.
/// Returns "" if there is no such file.
std::string digest_of_file(const std::string& path);
/// Does that for a file. For a folder, it covers the names of the first 50,000 entries from the top
/// down, and the sizes of the first 2,000 files.
std::string digest_of_path(const std::string& path);

}  // namespace winnow::project
