// The best configurations, in the forms that `best` prints.
#pragma once

#include <span>
#include <string>

#include "report/output.h"
#include "store/reader.h"

namespace winnow::report {

Table as_object(const store::Ranked& ranked, const std::string& metric);
void print_ranking(std::span<const store::Ranked> ranking, const std::string& metric, Output& out);
/// One configuration as plain keys; several as [[best]] tables.
void print_ranking_as_toml(std::span<const store::Ranked> ranking, const std::string& metric,
                           Output& out);

}  // namespace winnow::report
