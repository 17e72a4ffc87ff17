// A Gaussian process over points, fitted to one objective.
//
// Its kernel is a Matérn 5/2 with a length scale for each axis, plus a trend that is quadratic in
// each axis alone, plus noise. Two categories are 1 apart. All of these, and the power of the warp,
// are chosen to maximize their posterior.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "search/encoder.h"

namespace winnow::search {

class GaussianProcess {
 public:
  /// Of the warped loss.
  struct Prediction {
    double mean = 0;
    double deviation = 0;
    Eigen::VectorXd mean_gradient{};
    Eigen::VectorXd deviation_gradient{};
  };

  explicit GaussianProcess(const std::vector<Axis>& axes);

  /// A point as a row of the matrices below. An absent axis sits in the middle, or is a category of
  /// its own.
  [[nodiscard]] Eigen::VectorXd row_of(const Coordinates& point) const;

  /// `rows` starts with one for each loss. The rest are pending: they are taken to turn out as
  /// forecast, which leaves the mean as it is and takes the doubt away around them. Without `refit`
  /// the last settings are kept.
  void train(const Eigen::MatrixXd& rows, const Eigen::VectorXd& losses, bool refit);

  /// The mean at each row that it learnt.
  [[nodiscard]] const Eigen::VectorXd& fitted() const { return fitted_; }

  [[nodiscard]] std::vector<Prediction> predict_all(const Eigen::MatrixXd& rows) const;
  /// With slopes.
  [[nodiscard]] Prediction predict(const Eigen::VectorXd& row) const;

 private:
  struct Kernel;
  class Posterior;

  [[nodiscard]] Eigen::VectorXd default_hyperparameters() const;
  void fit(const Eigen::VectorXd& losses);

  std::vector<bool> categories_;
  Eigen::VectorXd hyperparameters_;
  Eigen::MatrixXd rows_;
  Eigen::MatrixXd factor_;   // Cholesky's, of their covariance
  Eigen::VectorXd weights_;  // of the rows with a loss, in the mean
  Eigen::VectorXd fitted_;
};

}  // namespace winnow::search
