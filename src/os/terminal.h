// Describes the terminal that a live view is drawn on.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace winnow::os {

struct Terminal {
  std::size_t columns = 80;
  std::size_t rows = 24;
  bool color = false;
  bool unicode = false;
};

/// Returns nothing if `fd` cannot redraw, or belongs to another job for now.
std::optional<Terminal> find_terminal(int fd);

/// From now on, Ctrl-Z writes the text to `fd` before it stops this process. The text must last.
void write_when_suspended(int fd, std::string_view text);

}  // namespace winnow::os
