// Parses a trial's metrics file: CSV, or a JSON object, a list of them, or one on each line.
#pragma once

#include <string_view>

#include "metrics/tagged_line.h"

namespace winnow::metrics {

inline constexpr std::size_t kLargestFile = 32 * kMiB;

/// Nested objects give dotted names, and a list of numbers gives a series. A list of objects gives
/// their records, at any depth. Other values are skipped. The entry called like the rules' step, or
/// else "step", counts progress. A problem reads "line 3: ...", and costs only that line. It is a
/// problem too if an objective's last value is not a number.
///
/// The rules' file is CSV if it is named so. Each row is then a record, and "epoch" counts progress
/// for want of another step. Unless the file `is_whole`, its last row may be cut short.
Reports parse_file(std::string_view bytes, const protocol::MetricRules& rules,
                   bool is_whole = true);

}  // namespace winnow::metrics
