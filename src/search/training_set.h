// Chooses the results and the points of curves that a Gaussian process is fitted to. Their number
// is bounded, whatever the history holds.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/gaussian_process.h"
#include "search/trial_costs.h"

namespace winnow::search {

using Observations = std::vector<const Observation*>;

class TrainingSet {
 public:
  /// This is the input of GaussianProcess::train.
  struct Data {
    Eigen::MatrixXd rows;
    Eigen::VectorXd values;
  };

  /// The history and the costs must outlive it.
  TrainingSet(const History& history, const TrialCosts& costs);

  /// The results come first, from the best to the worst, and the pending trials follow.
  [[nodiscard]] const Observations& members() const { return members_; }
  [[nodiscard]] std::size_t objectives() const { return objectives_; }
  [[nodiscard]] std::size_t requirements() const { return requirements_; }
  [[nodiscard]] bool has_curves() const { return has_curves_; }

  /// Returns the last step that is expected of a configuration, which lies past its curve so far.
  [[nodiscard]] double length_of(const Observation& one) const;
  [[nodiscard]] Stage end_of(const Observation& one) const { return {0, number_of(one)}; }

  // These return nothing if no member has a finite value.
  [[nodiscard]] std::optional<Data> losses(const GaussianProcess& process,
                                           std::size_t objective) const;
  [[nodiscard]] std::optional<Data> excesses(const GaussianProcess& process,
                                             std::size_t part) const;

 private:
  struct Row {
    const Observation* of = nullptr;
    Stage stage;
    const Losses* losses = nullptr;  // It is null for a failure.
  };

  void add_rows(const Observation& one, std::size_t most);
  [[nodiscard]] double number_of(const Observation& one) const;

  const History& history_;
  const TrialCosts& costs_;
  double flat_start_ = 0;
  Observations members_;
  std::vector<Row> rows_;
  std::size_t objectives_ = 0;
  std::size_t requirements_ = 0;
  bool has_curves_ = false;
};

/// Replaces the values by the normal quantiles of their ranks. Equal values stay equal.
Eigen::VectorXd normal_scores(const Eigen::VectorXd& values);

}  // namespace winnow::search
