// The `gp` sampler fits a Gaussian process to each objective and to each part of the requirement,
// and suggests the point with the highest expected improvement in the final losses. The early
// stopping of type `auto` asks the same processes about the trials that are under way.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "search/acquisition.h"
#include "search/model.h"
#include "search/prior.h"
#include "search/training_set.h"

namespace winnow::search {

class GpModel final : public Model {
 public:
  /// The settings and the history must outlive it.
  GpModel(const Settings& settings, const History& history);

  std::optional<Coordinates> suggest(const History& history, space::Random& random) override;

  /// Takes in the history as it is now. Returns false if there is nothing to learn from yet.
  /// `trainings` is how many full trainings' worth of steps it has cost, if that is known.
  bool fit(std::optional<double> trainings = std::nullopt);
  /// Returns whether it still prefers the points of a plain sampler.
  [[nodiscard]] bool is_starting() const;
  /// Returns a point that the prior suggests while it `is_starting`.
  std::optional<Coordinates> suggest_a_start(space::Random& random) const {
    return prior_.suggest(history_, random);
  }

  // The rest need a `fit` that succeeded, since which the history has not changed.

  /// Only a gain beyond `margin` counts, which is in deviations of the transformed losses.
  std::optional<Coordinates> suggest_fitted(space::Random& random, double margin = 0);
  [[nodiscard]] const TrialCosts& costs() const { return fitted_->costs; }
  [[nodiscard]] const TrainingSet& training_set() const { return fitted_->set; }
  [[nodiscard]] std::span<const GaussianProcess> processes() const { return processes_; }
  /// Returns the transformed final losses that are expected of a member of the training set.
  [[nodiscard]] const Losses& forecast(const Observation& member) const;
  /// Returns the chance that a point meets the requirement.
  [[nodiscard]] double chance_to_meet(const Coordinates& point) const;

 private:
  struct Fitted {
    explicit Fitted(const History& history) : costs(history), set(history, costs) {}

    TrialCosts costs;
    TrainingSet set;
    std::map<const Observation*, Losses> forecasts;
    std::vector<const GaussianProcess*> requirements;  // These are the ones that have data.
    double evidence = 1;
  };

  void forecast_members();
  std::optional<Coordinates> explore(space::Random& random) const;
  std::optional<Scored> maximize(double margin, double least_distance, space::Random& random) const;
  [[nodiscard]] std::vector<Losses> results_to_beat(double margin) const;
  [[nodiscard]] Observations choose_centres() const;
  [[nodiscard]] std::vector<Differentiable> factors() const;
  [[nodiscard]] double log_chance_to_meet(const Eigen::VectorXd& row,
                                          Eigen::VectorXd& gradient) const;
  [[nodiscard]] double log_cheapness(const Eigen::VectorXd& row, Eigen::VectorXd& gradient) const;

  const Settings& settings_;
  const History& history_;
  Prior prior_;
  std::vector<GaussianProcess> processes_;
  std::vector<GaussianProcess> requirements_;
  std::unique_ptr<Fitted> fitted_;
  std::size_t refitted_at_ = 0;
  bool exhausted_ = false;
};

}  // namespace winnow::search
