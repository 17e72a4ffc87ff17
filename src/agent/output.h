// Takes in what one worker prints: writes its log, remembers its end, and reads its reports.
// Its memory is bounded whatever the attempt prints, as long as `take_messages` is called.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "agent/line_splitter.h"
#include "protocol/messages.h"
#include "transfer/log_file.h"

namespace winnow::agent {

class Output {
 public:
  static constexpr std::size_t kStreams = 2;

  /// Without a log, the output itself is among the messages. Only rank 0's reports count.
  Output(WorkerId worker, std::optional<transfer::LogFile> log)
      : worker_(worker), log_(std::move(log)) {}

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

  WorkerId worker_;
  std::optional<transfer::LogFile> log_;
  bool log_failed_ = false;
  bool warned_of_line_ = false;
  std::string tail_;
  std::array<LineSplitter, kStreams> lines_;
  std::vector<protocol::Reading> readings_;
  std::vector<protocol::ToDriver> messages_;
};

}  // namespace winnow::agent
