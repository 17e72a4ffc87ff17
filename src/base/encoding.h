// Turns a file's bytes into text, however an editor saved it.
#pragma once

#include <string>
#include <string_view>

namespace winnow {

/// Returns UTF-8 with LF line endings and no byte order mark. The input is UTF-8 unless its mark
/// says UTF-16. Invalid input stays invalid, so that the caller can report it.
std::string decode_text(std::string_view bytes);

}  // namespace winnow
