// This measures how much of the variation in an objective each parameter explains.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "insight/parameter_info.h"

namespace winnow::insight {

inline constexpr std::size_t kFewestResults = 8;

struct DataPoint {
  Table params;
  double value = 0;
};

struct Importance {
  struct Share {
    std::string parameter;
    double main_effect = 0;
    double total_effect = 0;  // This is a rough share that includes interactions.
  };

  std::vector<Share> shares;  // The largest comes first. Too few results give none.
  double fit = 0;             // This says how well the model predicts unseen results.
  std::size_t results = 0;

  [[nodiscard]] bool is_reliable() const { return fit >= 0.25; }
};

/// Parameters that never vary, or that are derived from others, are left out.
Importance measure_importance(std::span<const ParameterInfo> parameters,
                              std::span<const DataPoint> results);

}  // namespace winnow::insight
