// A normal distribution, perhaps on a log scale and perhaps cut off at either end.
#pragma once

#include <string>

namespace winnow::space {

class TruncatedNormal {
 public:
  /// With `log`, `mean` is the median and `deviation` is in natural-log units. The ends may be
  /// infinite. Throws InputError, without a place, if they leave next to nothing of it.
  TruncatedNormal(double mean, double deviation, bool log, double low, double high);

  /// The share of draws below `value`.
  [[nodiscard]] double cdf(double value) const;
  /// Its inverse, which is always finite.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] std::string signature() const;

 private:
  [[nodiscard]] double tail(double value) const;

  double mean_;
  double deviation_;  // negative where the upper tail is measured, in which floats are denser
  bool log_;
  double first_ = 0;
  double last_ = 1;
};

}  // namespace winnow::space
