// Reads the small text files of /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace winnow::os {

/// Returns the file's content without surrounding space, or "" if it cannot be read.
std::string read_trimmed(const std::string& path);
std::optional<std::int64_t> read_integer(const std::string& path);
/// Returns the word after `name` on the line that starts with it, as in "MemTotal:  24 kB".
std::string_view find_word(std::string_view text, std::string_view name);
/// Returns the same word as an integer.
std::optional<std::int64_t> find_field(std::string_view text, std::string_view name);

}  // namespace winnow::os
