// Parses a metrics file that is a table with a header row.
#pragma once

#include <string_view>

#include "metrics/tagged_line.h"

namespace winnow::metrics {

bool is_csv_name(std::string_view path);

/// The header is the first row that names an objective, and shows the separator: a comma, a
/// semicolon, a tab or a bar. Empty cells and columns of text are skipped.
Reports parse_csv(std::string_view text, const protocol::MetricRules& rules);

}  // namespace winnow::metrics
