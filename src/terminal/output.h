// Output buffers standard output. It is no error if the reader has left, as `head` does.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace winnow::terminal {

/// This is thrown when nobody reads the output any more, so that a long listing can stop.
struct OutputClosed : std::exception {};

class Output {
 public:
  /// May throw OutputClosed or SystemError, but only when the buffer is full.
  void write(std::string_view text);
  void line(std::string_view text);
  /// Returns false if the reader has left. Throws SystemError.
  bool flush();
  [[nodiscard]] static bool is_terminal();

 private:
  std::string buffer_;
};

/// Writes one line to standard error, and ignores a failure to write.
void say(std::string_view line);

}  // namespace winnow::terminal
