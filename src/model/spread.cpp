#include "model/spread.h"

#include <algorithm>
#include <cmath>

namespace winnow {

Spread spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  long double sum = 0;  // It is wide enough not to overflow.
  for (const double value : values) sum += value;
  Spread spread{std::clamp(static_cast<double>(sum / count), values.front(), values.back()), {}};
  double length = 0;
  for (const double value : values) length = std::hypot(length, value - spread.mean);
  if (values.size() > 1) spread.deviation = length / std::sqrt(count - 1);
  return spread;
}

}  // namespace winnow
