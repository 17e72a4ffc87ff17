// Reads TOML into a document. The library stays behind this header.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace winnow::config {

inline constexpr std::size_t kMaxFileSize = 4 * kMiB;
inline constexpr std::size_t kMaxDepth = 32;

// These two take a file's bytes: UTF-8, or UTF-16 with a byte order mark. They throw InputError
// with file and line.
std::string decode_file(std::string_view bytes, const std::string& printable_name);
DocumentNode parse_toml(std::string_view bytes, const std::string& file_name);

/// Parses what may stand after the "=" of a key. Every node gets `origin`.
std::optional<DocumentNode> parse_toml_value(std::string_view text, const std::string& origin);
/// Splits a dotted key into its parts.
std::optional<std::vector<std::string>> parse_toml_key(std::string_view text);

}  // namespace winnow::config
