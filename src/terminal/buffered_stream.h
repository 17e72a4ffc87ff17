// Writes to a standard stream without ever waiting for a reader that does not keep up.
#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

namespace winnow::terminal {

class BufferedStream {
 public:
  BufferedStream(int fd, Bytes most_waiting) : fd_(fd), most_waiting_(most_waiting) {}

  /// Returns false, having dropped the text, if too much is waiting already.
  bool write(std::string_view text);
  /// Writes what the reader takes until the deadline. Returns whether some is left.
  bool catch_up(Seconds deadline = 0);

 private:
  int fd_;
  Bytes most_waiting_;
  std::string backlog_;
};

}  // namespace winnow::terminal
