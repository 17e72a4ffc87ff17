// An option is a configuration that a planner could train further: a new, a running or a stopped
// one, with what that would cost and what it is expected to show.
#pragma once

#include <vector>

#include "search/expected_improvement.h"
#include "search/gp_model.h"
#include "search/plan_budget.h"

namespace winnow::search {

class PlanOption {
 public:
  struct Context {
    const Settings& settings;
    const History& history;
    const GpModel& model;  // It has been fitted.
    const PlanBudget& budget;
    const PlanRequest& request;
  };

  /// `of` is a member of the training set, or null for a new configuration.
  PlanOption(const Context& context, const Observation* of, const Coordinates& point);

  [[nodiscard]] const Observation* of() const { return of_; }
  [[nodiscard]] bool is_running() const {
    return of_ != nullptr && of_->result.kind == Result::Kind::kPending;
  }
  [[nodiscard]] double step() const { return step_; }
  /// Returns the steps that it would have to run again if it were stopped now.
  [[nodiscard]] double steps_at_risk() const { return steps_at_risk_; }
  /// Returns the steps to finish it and its other repeats that are not promised to it already.
  [[nodiscard]] double steps_needed() const { return steps_needed_; }
  /// Returns how long finishing it takes, or 0 unless the budget is one of time.
  [[nodiscard]] Seconds time_needed() const { return time_needed_; }
  [[nodiscard]] double chance_to_meet() const { return chance_to_meet_; }

  /// Returns the expected gain for each unit of expected cost, if it is looked at once more on the
  /// way, and finished only if it then looks good enough. The step of that look and the bar are
  /// those that make the ratio highest. It is above 0.
  [[nodiscard]] double worth(const ExpectedImprovement& improvement) const;
  /// Returns the gain if each final loss turns out this many deviations from its mean.
  [[nodiscard]] double gain_at(double deviations, const ExpectedImprovement& improvement) const;

 private:
  [[nodiscard]] double worth_with_look(std::size_t look,
                                       const ExpectedImprovement& improvement) const;

  const Observation* of_;
  double step_ = 0;
  double steps_at_risk_ = 0;
  double steps_needed_ = 0;
  Seconds time_needed_ = 0;
  double chance_to_meet_;
  /// Each objective has a forecast for the steps of the possible looks, and last for the end.
  std::vector<GaussianProcess::Joint> forecasts_;
  std::vector<double> costs_;  // It takes so many steps or seconds to get to each of those.
};

}  // namespace winnow::search
