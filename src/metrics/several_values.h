// One name with a value for each kind: `loss: 0.5 (train) 0.7 (val)` or `train/val loss: 0.5/0.7`.
#pragma once

#include <optional>
#include <string_view>

#include "base/line_kind.h"

namespace winnow::metrics {

struct MarkedValue {
  LineKind kind = LineKind::kUnmarked;
  double value = 0;
};

/// The value of the highest kind, from the text before the name and the text after it. Nothing if
/// the line has neither form.
std::optional<MarkedValue> highest_of_several(std::string_view before, std::string_view after);

}  // namespace winnow::metrics
