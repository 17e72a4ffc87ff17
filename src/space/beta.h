// This is the beta distribution on the interval from 0 to 1.
#pragma once

#include <string>

namespace winnow::space {

class Beta {
 public:
  /// Throws InputError, without a location, if a shape is too extreme to compute with.
  Beta(double alpha, double beta);

  [[nodiscard]] double cdf(double value) const;
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] std::string signature() const;

 private:
  double alpha_;
  double beta_;
};

}  // namespace winnow::space
