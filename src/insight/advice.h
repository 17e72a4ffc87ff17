// These rules turn a sweep's results into advice. Each says nothing without enough evidence.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "insight/importance.h"

namespace winnow::insight {

/// `best` has the best completed results, in order.
std::vector<std::string> advise_on_bounds(std::span<const ParameterInfo> parameters,
                                          std::span<const DataPoint> best,
                                          const Importance& importance);
std::vector<std::string> advise_on_importance(const Importance& importance,
                                              const std::string& metric);
/// `finished` has all or a sample of the finished trials, valued 1 if they failed and otherwise 0.
std::vector<std::string> advise_on_failures(std::span<const ParameterInfo> parameters,
                                            std::span<const DataPoint> finished, bool is_sample);
/// `losses` has the loss of each completed trial in turn, for a search that could go on.
std::vector<std::string> advise_on_budget(std::span<const double> losses, bool is_spent);

}  // namespace winnow::insight
