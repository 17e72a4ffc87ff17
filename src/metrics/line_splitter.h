// Cuts a stream into lines at LF and at CR, so that a progress bar's redraws are lines too.
// It holds at most one line, and no more than kLongest bytes of that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace winnow::metrics {

struct Line {
  std::string_view text;
  bool cut = false;
  bool ends_in_lf = false;  // The line ended in LF.
};

class LineSplitter {
 public:
  static constexpr std::size_t kLongest = std::size_t{256} * 1024;

  /// Calls `on_line` for each line that `bytes` completes. CRLF ends two, the second empty.
  template <class OnLine>
  void feed(std::string_view bytes, OnLine on_line) {
    std::size_t feed_at = bytes.find('\n');
    std::size_t return_at = bytes.find('\r');
    std::size_t start = 0;
    for (std::size_t end = 0; (end = std::min(feed_at, return_at)) != std::string_view::npos;) {
      const std::string_view piece = bytes.substr(start, end - start);
      if (!partial_.empty() || piece.size() > kLongest) {
        keep(piece);
        finish(on_line, end == feed_at);
      } else {
        on_line(Line{piece, false, end == feed_at});
      }
      start = end + 1;
      (end == feed_at ? feed_at : return_at) = bytes.find(bytes[end], start);
    }
    keep(bytes.substr(start));
  }

  /// Ends the last line, if the stream did not.
  template <class OnLine>
  void finish(OnLine on_line, bool ends_in_lf = false) {
    if (!partial_.empty()) on_line(Line{partial_, cut_, ends_in_lf});
    partial_.clear();
    cut_ = false;
  }

  /// Returns the start of a line that has not ended yet.
  [[nodiscard]] const std::string& partial() const { return partial_; }

 private:
  void keep(std::string_view piece) {
    const std::size_t room = kLongest - partial_.size();
    cut_ = cut_ || piece.size() > room;
    partial_ += piece.substr(0, room);
  }

  std::string partial_;
  bool cut_ = false;
};

}  // namespace winnow::metrics
