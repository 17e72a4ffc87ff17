// A Gaussian process predicts one objective at any point of the space.
//
// Its kernel is a Matérn 5/2 with a length scale for each axis, plus a trend that is quadratic in
// each axis alone, plus noise. Two categories are 1 apart. These hyperparameters, and the power
// with which losses are transformed, are chosen to maximize their posterior.
//
// It also learns from partial curves. Each row then says how early in its training it was taken.
// What two rows share fades with the difference in that, at a rate that is fitted too, and the rows
// of one curve share a deviation of their own.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <vector>

#include "search/encoder.h"

namespace winnow::search {

/// A stage is a place on a learning curve. By default it is the end of a new one.
struct Stage {
  double earliness = 0;  // It is 0 at the last step, and 1 at a sixteenth of it.
  double curve = -1;     // Rows of the same curve have the same number.

  static Stage at(double step, double last_step, double curve) {
    return {std::clamp(std::log2(last_step / step) / 4, 0.0, 2.0), curve};
  }
};

class GaussianProcess {
 public:
  /// A prediction is of the transformed loss.
  struct Prediction {
    double mean = 0;
    double deviation = 0;
    Eigen::VectorXd mean_gradient{};
    Eigen::VectorXd deviation_gradient{};
  };

  struct Joint {
    Eigen::VectorXd means;
    Eigen::MatrixXd covariance;  // This leaves out the noise.
    double noise = 0;
  };

  explicit GaussianProcess(const std::vector<Axis>& axes);

  /// Returns a point as a row for the matrices below. An absent axis sits in the middle, or is a
  /// category of its own.
  [[nodiscard]] Eigen::VectorXd row_of(const Coordinates& point, Stage stage = {}) const;
  [[nodiscard]] Eigen::Index columns() const;

  /// `rows` starts with a row for each loss. The rest are pending trials, which are assumed to turn
  /// out as predicted; that leaves the mean as it is and removes the uncertainty around them.
  /// Without `refit`, the last hyperparameters are kept.
  void train(const Eigen::MatrixXd& rows, const Eigen::VectorXd& losses, bool refit);

  [[nodiscard]] double mean_at(const Eigen::VectorXd& row) const;

  /// Returns what a loss of 0 is transformed to.
  [[nodiscard]] double zero() const { return zero_; }

  /// Predicts several rows together, as if no trial were pending.
  [[nodiscard]] Joint predict_jointly(const Eigen::MatrixXd& rows) const;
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
  double zero_ = 0;
  bool has_curves_ = false;
};

}  // namespace winnow::search
