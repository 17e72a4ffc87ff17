// Finds where a value stands in the text of a JSON or TOML file, so that it can be replaced and the
// rest left exactly as it is.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::config {

struct TextSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A path has keys, and positions in lists.
using ValuePath = std::vector<std::string>;

// The text must be valid, and must have a value at each path.

std::vector<std::optional<TextSpan>> find_in_json(std::string_view text,
                                                  std::span<const ValuePath> paths);
/// A table under a header, or made by dotted keys, has no span. This is defined in toml.cpp.
std::vector<std::optional<TextSpan>> find_in_toml(std::string_view text,
                                                  std::span<const ValuePath> paths);

}  // namespace winnow::config
