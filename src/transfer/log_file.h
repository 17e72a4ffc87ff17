// Writes an attempt's log, which never grows past a limit. Once output exceeds it, the file holds
// its first half, a line that says how much is left out, and between a quarter and a half of the
// end.
#pragma once

#include <string>
#include <string_view>

#include "base/units.h"
#include "os/fd.h"

namespace winnow::transfer {

class LogFile {
 public:
  /// This text starts the line that stands for the middle of a long log.
  static constexpr std::string_view kGapMark = "[winnow left out ";

  /// The limit must be at least 1,000 bytes.
  LogFile(std::string path, Bytes limit) : path_(std::move(path)), limit_(limit) {}

  /// The first call creates the file. On failure, errno says why.
  [[nodiscard]] bool write(std::string_view bytes);

 private:
  [[nodiscard]] bool drop_middle();

  std::string path_;
  Bytes limit_;
  os::Fd file_;
  Bytes size_ = 0;
  Bytes written_ = 0;
};

}  // namespace winnow::transfer
