// A beta distribution, from 0 to 1.
#pragma once

#include <string>

namespace winnow::space {

class Beta {
 public:
  /// Throws InputError, without a place, for shapes that cannot be computed with.
  Beta(double alpha, double beta);

  /// The share of draws below `value`.
  [[nodiscard]] double cdf(double value) const;
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] std::string signature() const;

 private:
  double alpha_;
  double beta_;
};

}  // namespace winnow::space
