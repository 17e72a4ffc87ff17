// A Gaussian process predicts one objective at any point of the space.
//
// Its kernel is a Matérn 5/2 with a length scale for each axis, plus a trend that is quadratic in
// each axis alone, plus noise. Two categories are 1 apart. These hyperparameters, and the power
// with which losses are transformed, are chosen to maximize their posterior.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "search/encoder.h"

namespace winnow::search {

class GaussianProcess {
 public:
  /// A prediction is of the transformed loss.
  struct Prediction {
    double mean = 0;
    double deviation = 0;
    Eigen::VectorXd mean_gradient{};
    Eigen::VectorXd deviation_gradient{};
  };

  explicit GaussianProcess(const std::vector<Axis>& axes);

  /// Returns a point as a row for the matrices below. An absent axis sits in the middle, or is a
  /// category of its own.
  [[nodiscard]] Eigen::VectorXd row_of(const Coordinates& point) const;

  /// `rows` starts with a row for each loss. The rest are pending trials, which are assumed to turn
  /// out as predicted; that leaves the mean as it is and removes the uncertainty around them.
  /// Without `refit`, the last hyperparameters are kept.
  void train(const Eigen::MatrixXd& rows, const Eigen::VectorXd& losses, bool refit);

  /// Returns the mean at each row of the training set.
  [[nodiscard]] const Eigen::VectorXd& fitted() const { return fitted_; }

  [[nodiscard]] std::vector<Prediction> predict_all(const Eigen::MatrixXd& rows) const;
  /// Unlike `predict_all`, this also computes the gradients.
  [[nodiscard]] Prediction predict(const Eigen::VectorXd& row) const;

 private:
  struct Kernel;
  class Posterior;

  [[nodiscard]] Eigen::VectorXd default_hyperparameters() const;
  void fit(const Eigen::VectorXd& losses);

  std::vector<bool> categories_;
  Eigen::VectorXd hyperparameters_;
  Eigen::MatrixXd rows_;
  Eigen::MatrixXd factor_;   // This is the Cholesky factor of the rows' covariance.
  Eigen::VectorXd weights_;  // Each row with a loss has this weight in the mean.
  Eigen::VectorXd fitted_;
};

}  // namespace winnow::search
