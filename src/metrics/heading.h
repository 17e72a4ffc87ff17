// A line such as "Validation:" or "== Test results ==" marks the values on the lines under it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/line_kind.h"

namespace winnow::metrics {

/// Follows one stream. A heading reaches up to the first line that has no number, counts progress,
/// has a mark itself or is indented less. Blank lines and rules may come right after it.
class HeadingTracker {
 public:
  [[nodiscard]] bool is_open() const { return kind_ != LineKind::kUnmarked; }

  /// Call this for each line that has a mark, and each line while it is open.
  void read(std::string_view line);

  /// Returns the kind that a heading gives to the last line, or kUnmarked.
  [[nodiscard]] LineKind kind() const { return kind_; }
  /// Returns the number of headings so far.
  [[nodiscard]] std::int64_t count() const { return count_; }

 private:
  LineKind kind_ = LineKind::kUnmarked;
  std::int64_t count_ = 0;
  bool is_announcement_ = false;     // Results may or may not follow "Evaluating...".
  std::optional<bool> is_indented_;  // The first line under the heading sets it.
};

}  // namespace winnow::metrics
