// Reads lines in which one name has a value for each kind: `loss: 0.5 (train) 0.7 (val)`,
// `train/val loss: 0.5/0.7`, or `loss 0.5 0.7` under the titles `train val`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/line_kind.h"

namespace winnow::metrics {

struct MarkedValue {
  LineKind kind = LineKind::kUnmarked;
  double value = 0;
};

/// Returns the value of the highest kind, from the text before the name and the text after it.
/// Returns nothing if the line has neither form.
std::optional<MarkedValue> highest_of_several(std::string_view before, std::string_view after);

/// Follows one stream for tables with a row for each name and a column for each kind.
class MarkedColumns {
 public:
  [[nodiscard]] bool is_open() const { return titles_.size() > 1; }

  /// Call this for each line that has a mark, and each line while it is open.
  void read(std::string_view line);

  /// Returns the value of the highest kind after a name on the last line, if that line is a row.
  [[nodiscard]] std::optional<MarkedValue> highest(std::string_view after) const;

 private:
  std::vector<std::string> titles_;  // They start at the first that is a mark.
};

}  // namespace winnow::metrics
