// Takes in what one attempt prints: writes its log, remembers its end, and reads its reports.
// Its memory is bounded whatever the attempt prints, as long as `take_messages` is called.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "agent/line_splitter.h"
#include "agent/log_file.h"
#include "protocol/messages.h"

namespace winnow::agent {

class Output {
 public:
  static constexpr std::size_t kStreams = 2;

  Output(AttemptId attempt, LogFile log) : attempt_(attempt), log_(std::move(log)) {}

  /// Each stream has lines of its own, so a progress bar on one cannot break a report on the other.
  void feed(std::size_t stream, std::string_view bytes);
  /// Reads any last line that lacks its line ending.
  void finish();

  /// The reports and warnings since the last call.
  std::vector<protocol::ToDriver> take_messages();
  [[nodiscard]] const std::string& tail() const { return tail_; }

 private:
  void write_log(std::string_view bytes);
  void read_line(std::string_view line, bool cut);

  AttemptId attempt_;
  LogFile log_;
  bool log_failed_ = false;
  bool warned_of_line_ = false;
  std::string tail_;
  std::array<LineSplitter, kStreams> lines_;
  std::vector<protocol::Reading> readings_;
  std::vector<protocol::ToDriver> messages_;
};

}  // namespace winnow::agent
