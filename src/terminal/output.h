// Standard output, buffered. A reader that has left, as `head` does, is no error.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace winnow::terminal {

/// Nobody reads the output any more, so a long one can stop.
struct OutputClosed : std::exception {};

class Output {
 public:
  /// Throws OutputClosed or SystemError, but only once there is much to write.
  void write(std::string_view text);
  void line(std::string_view text);
  /// False if the reader has left. Throws SystemError.
  bool flush();
  [[nodiscard]] static bool is_terminal();

 private:
  std::string buffer_;
};

/// One line on standard error, where a failure to write goes unremarked.
void say(std::string_view line);

}  // namespace winnow::terminal
