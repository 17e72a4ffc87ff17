// Reads the metrics of an attempt from its log, in which both its streams are joined.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/metric_files.h"

namespace winnow::run {

using TakeBytes = std::function<void(std::string_view)>;
/// Passes on a file's content piece by piece. It returns false if the file cannot be read.
using ReadFile = std::function<bool(const std::string& path, const TakeBytes& take)>;

bool read_in_pieces(const std::string& path, const TakeBytes& take);

class LogReader {
 public:
  using OnReading = std::function<void(const protocol::Reading&)>;

  LogReader(const protocol::MetricRules& rules, OnReading on_reading);

  void feed(std::string_view bytes);
  /// Unless the log `is_whole`, its last line may be cut short, and is read only if it has ended.
  void finish(bool is_whole);
  /// Call it after `finish`. It returns whether there was a file to read.
  bool add_from_files(agent::MetricFiles& files);
  /// Call it last, for an attempt that ran to its end.
  void add_returned();
  /// Returns whether it has passed the part that a long log leaves out.
  [[nodiscard]] bool is_past_gap() const { return is_past_gap_; }

 private:
  void on_line(const metrics::Line& line);
  void pass_on();

  metrics::LineSplitter lines_;
  metrics::Reader reader_;
  OnReading on_reading_;
  std::string held_;  // The line before a gap is cut short, so each line waits for the next.
  bool is_past_gap_ = false;
  bool follows_gap_ = false;
  bool in_bar_ = false;
};

}  // namespace winnow::run
