// The transform makes losses look more like a sample of a Gaussian process. It applies a
// Yeo-Johnson power transform about their median, in which a power below 1 pulls in a diverged loss
// and 1 changes no shape. It then standardizes them, and shifts them so that 0, which the process
// expects far from any result, is `pessimism` above their mean.
#pragma once

#include <Eigen/Core>

namespace winnow::search {

class PowerTransform {
 public:
  struct Transformed {
    Eigen::VectorXd values;
    double log_jacobian = 0;  // This makes the likelihoods of different powers comparable.
    double zero = 0;          // A loss of 0 would become this.
  };

  PowerTransform(const Eigen::VectorXd& losses, double pessimism);

  [[nodiscard]] Transformed apply(double power) const;

 private:
  double pessimism_;
  // These have an entry for each loss, and a last one for a loss of 0.
  Eigen::ArrayXd signs_;
  Eigen::ArrayXd logs_;  // Each is log(1 + the distance from the median).
};

}  // namespace winnow::search
