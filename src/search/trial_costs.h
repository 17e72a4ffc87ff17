// Predicts how many steps a configuration trains for, and how long each takes, from the trials so
// far.
//
// The last step is the same for all, unless it has been seen to be in proportion to one parameter,
// or to its inverse, such as `batch_size`. A parameter with a name like `epochs` is
// taken to be that one until trials show otherwise. The logarithm of the time for a step
// is linear in the axes.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "search/history.h"

namespace winnow::search {

class TrialCosts {
 public:
  /// Until a trial with a curve has completed, lengths are guessed at so many times the furthest.
  static constexpr double kGuessOverFurthest = 3;

  /// The history must outlive it.
  explicit TrialCosts(const History& history);

  [[nodiscard]] bool knows_lengths() const { return knows_lengths_; }
  [[nodiscard]] double length(const Coordinates& point) const;
  /// Returns the mean length over the space, which is one training's worth of steps.
  [[nodiscard]] double training() const;

  [[nodiscard]] bool knows_paces() const { return pace_weights_.size() > 0; }
  /// Requires `knows_paces`.
  [[nodiscard]] Seconds pace(const Coordinates& point) const;

 private:
  struct Proportion {
    std::size_t axis = 0;
    double power = 0;
  };

  void fit_lengths();
  void fit_paces();
  [[nodiscard]] double log_factor(const Coordinates& point, Proportion proportion) const;
  [[nodiscard]] Eigen::VectorXd features_of(const Coordinates& point) const;

  const History& history_;
  bool knows_lengths_ = false;
  double usual_length_ = 1;
  std::optional<Proportion> proportion_;
  double log_ratio_ = 0;  // This is of the length to the parameter's factor.
  Eigen::VectorXd pace_weights_;
};

}  // namespace winnow::search
