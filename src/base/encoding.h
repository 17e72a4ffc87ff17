// Text files as editors save them.
#pragma once

#include <string>
#include <string_view>

namespace winnow {

/// Without a byte order mark, with LF for any line ending, and as UTF-8 if it was marked as UTF-16.
/// Bytes that make no sense stay invalid, for the caller to point at.
std::string decode_text(std::string_view bytes);

}  // namespace winnow
