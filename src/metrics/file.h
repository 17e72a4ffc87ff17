// Parses a trial's metrics file: a JSON object, a list of them, or one on each line.
#pragma once

#include <string_view>

#include "metrics/tagged_line.h"

namespace winnow::metrics {

inline constexpr std::size_t kLargestFile = 32 * kMiB;

/// Nested objects give dotted names, and a list of numbers gives a series. A list of objects gives
/// their records, at any depth. Other values are skipped. Where steps go back, as after a restart,
/// the later records replace the earlier. The entry called like the rules' step, or else "step",
/// counts progress. A problem reads "line 3: ...", and costs only that line. It is a problem too if
/// an objective's last value is not a number.
Reports parse_file(std::string_view bytes, const protocol::MetricRules& rules);

}  // namespace winnow::metrics
