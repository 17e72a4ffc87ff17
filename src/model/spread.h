// The mean and the spread of a configuration's repeats.
#pragma once

#include <optional>
#include <vector>

namespace winnow {

struct Spread {
  double mean = 0;
  std::optional<double> deviation;  // It is a sample's, so one value has none.
};

/// Needs at least one value. Their order makes no difference, and the mean of equal values is
/// exactly theirs, so that it meets the same target.
Spread spread_of(std::vector<double> values);

}  // namespace winnow
