#include "terminal/output.h"

#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::terminal {

void Output::write(std::string_view text) {
  buffer_ += text;
  if (std::ssize(buffer_) > 64 * kKiB && !flush()) throw OutputClosed();
}

void Output::line(std::string_view text) {
  buffer_ += text;
  write("\n");
}

bool Output::flush() {
  const bool written = os::write_all(STDOUT_FILENO, buffer_);
  if (!written && errno != EPIPE) os::throw_errno("cannot write the output");
  buffer_.clear();
  return written;
}

bool Output::is_terminal() {
  return ::isatty(STDOUT_FILENO) == 1;
}

void say(std::string_view line) {
  std::ignore = os::write_all(STDERR_FILENO, std::string(line) + "\n");
}

}  // namespace winnow::terminal
