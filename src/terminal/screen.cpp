#include "terminal/screen.h"

#include <fmt/core.h>

#include <utility>

#include "os/terminal.h"

namespace winnow::terminal {
namespace {

// Erasing starts in column two, since tmux saves the screen when it is cleared from its corner.
constexpr std::string_view kErase = "\r \x1b[J\r\x1b[K";

}  // namespace

std::string Screen::draw(std::span<const std::string> lines) {
  if (lines.empty()) return erase();
  if (!std::exchange(is_drawn_, true)) os::write_when_suspended(fd_, kErase);
  std::string bytes = "\r\x1b[K";
  for (const std::string& line : lines) bytes.append("\r\n").append(line).append("\x1b[K");
  return bytes + fmt::format("\x1b[J\r\x1b[{}A", lines.size());
}

std::string Screen::erase() {
  return std::string(std::exchange(is_drawn_, false) ? kErase : "");
}

}  // namespace winnow::terminal
