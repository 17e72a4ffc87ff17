// Makes losses look more like a sample of a Gaussian process: a Yeo-Johnson power transform about
// their median, then standardization. A power below 1 pulls in a diverged loss; 1 changes no shape.
// Last they are shifted, so that 0, which is what the process expects far from any result, is a
// poor loss.
#pragma once

#include <Eigen/Core>

namespace winnow::search {

class PowerTransform {
 public:
  struct Transformed {
    Eigen::VectorXd values;
    double log_jacobian = 0;  // of the Jacobian, by which likelihoods compare between powers
  };

  explicit PowerTransform(const Eigen::VectorXd& losses);

  [[nodiscard]] Transformed apply(double power) const;

 private:
  Eigen::ArrayXd signs_;
  Eigen::ArrayXd logs_;  // of 1 plus the distance from the median
};

}  // namespace winnow::search
