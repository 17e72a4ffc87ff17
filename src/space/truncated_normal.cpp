#include "space/truncated_normal.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"

namespace winnow::space {

TruncatedNormal::TruncatedNormal(double mean, double deviation, bool log, double low, double high)
    : mean_(log ? std::log(mean) : mean),
      deviation_(low > mean ? -deviation : deviation),
      log_(log),
      first_(tail(low)),
      last_(tail(high)) {
  if (std::abs(last_ - first_) < 1e-200) {
    throw InputError("min and max are so far from the mean that nothing could be drawn");
  }
}

double TruncatedNormal::tail(double value) const {
  const double scaled = log_ ? std::log(std::max(value, 0.0)) : value;
  return std::erfc((mean_ - scaled) / deviation_ / std::numbers::sqrt2) / 2;
}

double TruncatedNormal::cdf(double value) const {
  return std::clamp((tail(value) - first_) / (last_ - first_), 0.0, 1.0);
}

double TruncatedNormal::quantile(double share) const {
  constexpr double kEdge = 0x1p-53;
  constexpr double kLargest = std::numeric_limits<double>::max();
  const double area = std::lerp(first_, last_, std::clamp(share, kEdge, 1 - kEdge));
  const double score = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * std::min(area, 1 - kEdge));
  const double scaled = mean_ + (deviation_ * score);
  return std::clamp(log_ ? std::exp(scaled) : scaled, -kLargest, kLargest);
}

std::string TruncatedNormal::signature() const {
  return fmt::format(" normal {} {} {}", mean_, deviation_, log_);
}

}  // namespace winnow::space
