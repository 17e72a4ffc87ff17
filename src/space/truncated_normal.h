// This is a normal distribution that may be on a log scale, and may be cut off at either end.
#pragma once

#include <string>

namespace winnow::space {

class TruncatedNormal {
 public:
  /// With `log`, `mean` is the median and `deviation` is in natural-log units. The ends may be
  /// infinite. Throws InputError, without a location, if almost no probability lies between them.
  TruncatedNormal(double mean, double deviation, bool log, double low, double high);

  [[nodiscard]] double cdf(double value) const;
  /// Returns the inverse of `cdf`, which is always finite.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] std::string signature() const;

 private:
  [[nodiscard]] double tail(double value) const;

  double mean_;
  double deviation_;  // A negative sign selects the upper tail, which is then more precise.
  bool log_;
  double first_ = 0;
  double last_ = 1;
};

}  // namespace winnow::space
