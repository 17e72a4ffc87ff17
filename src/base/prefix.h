// Shortens text without breaking a character.
#pragma once

#include <cstddef>
#include <string_view>

namespace winnow {

/// Returns up to `most` bytes from the start, ending between two UTF-8 characters.
inline std::string_view utf8_prefix(std::string_view text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80) --most;
  return text.substr(0, most);
}

}  // namespace winnow
