#include "search/plan_option.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace winnow::search {
namespace {

using Eigen::Index;
using NormalLoss = ExpectedImprovement::NormalLoss;

constexpr double kLeastVariance = 1e-12;
constexpr double kBetweenLooks = 3;
// Under a budget of configurations, a new one costs this share of a training on top of its steps.
constexpr double kPriceOfAConfiguration = 0.25;

NormalLoss final_loss(const GaussianProcess::Joint& forecast) {
  const Index last = forecast.means.size() - 1;
  return {forecast.means[last],
          std::sqrt(std::max(forecast.covariance(last, last), kLeastVariance))};
}

// Returns the forecast of the final loss after a look that was this many deviations from its mean.
NormalLoss after_look(const GaussianProcess::Joint& forecast, Index look, double deviations) {
  const Index last = forecast.means.size() - 1;
  const double seen = std::max(forecast.covariance(look, look), 0.0) + forecast.noise;
  const double shift = std::abs(forecast.covariance(look, last)) / std::sqrt(seen);
  const double left = forecast.covariance(last, last) - (shift * shift);
  return {forecast.means[last] + (shift * deviations), std::sqrt(std::max(left, kLeastVariance))};
}

GaussianProcess::Joint forecast(const GaussianProcess& process, const Coordinates& point,
                                std::span<const Stage> stages) {
  Eigen::MatrixXd rows(stages.size(), process.columns());
  for (Index i = 0; const Stage stage : stages) rows.row(i++) = process.row_of(point, stage);
  return process.predict_jointly(rows);
}

}  // namespace

PlanOption::PlanOption(const Context& context, const Observation* of, const Coordinates& point)
    : of_(of), chance_to_meet_(context.model.chance_to_meet(point)) {
  const TrainingSet& set = context.model.training_set();
  const TrialCosts& costs = context.model.costs();
  const bool is_timed = context.settings.time && costs.knows_paces();
  double length = costs.length(point);
  double pace = is_timed ? costs.pace(point) : 1;
  double promised = 0;
  Stage end;
  if (of != nullptr) {
    step_ = context.history.step_of(*of);
    steps_at_risk_ =
        of->result.curve.states_steps ? context.request.price.steps_lost(step_) : step_;
    length = set.length_of(*of);
    end = set.end_of(*of);
    if (is_running()) promised = context.budget.promised_to(*of);
    if (is_timed) pace = of->result.pace.value_or(pace);
  }
  const double lost = is_running() ? 0 : steps_at_risk_;
  const auto repeats = static_cast<double>(context.settings.repeats - 1);
  steps_needed_ = lost + (length - step_) + (repeats * length) - promised;

  const Seconds startup = is_timed ? context.request.startup : 0;
  const bool is_counted = of == nullptr && context.budget.counts_configurations();
  const double entry = (is_running() ? 0 : startup) + (lost * pace) +
                       (is_counted ? kPriceOfAConfiguration * length : 0);
  std::vector<Stage> stages;
  double look = context.budget.next_rung(step_, length);
  while (!PlanBudget::is_near_the_end(look, length)) {
    look = std::max(look, std::min(step_ + 1, length / 2));
    stages.push_back(Stage::at(look, length, end.curve));
    costs_.push_back(entry + ((look - step_) * pace));
    look *= kBetweenLooks;
  }
  stages.push_back(end);
  const double to_the_end = entry + (std::max(length - step_, length / 100) * pace);
  costs_.push_back(to_the_end + (repeats * length * pace));
  if (is_timed) time_needed_ = to_the_end + (repeats * (startup + (length * pace)));
  for (const GaussianProcess& process : context.model.processes())
    forecasts_.push_back(forecast(process, point, stages));
}

double PlanOption::worth(const ExpectedImprovement& improvement) const {
  std::vector<NormalLoss> losses(forecasts_.size());
  std::ranges::transform(forecasts_, losses.begin(), final_loss);
  double best = std::exp(improvement.log_expected(losses)) / costs_.back();
  for (std::size_t look = 0; look + 1 < costs_.size(); ++look)
    best = std::max(best, worth_with_look(look, improvement));
  return std::max(chance_to_meet_ * best, std::numeric_limits<double>::min());
}

// The outcomes of the look go from the best on, for as long as finishing them raises the ratio.
double PlanOption::worth_with_look(std::size_t look, const ExpectedImprovement& improvement) const {
  constexpr int kOutcomes = 20;
  constexpr double kBest = -5;
  constexpr double kWidth = 0.4;
  const double to_finish = costs_.back() - costs_[look];
  std::vector<NormalLoss> losses(forecasts_.size());
  double gain = 0;
  double cost = costs_[look];
  for (int outcome = 0; outcome < kOutcomes; ++outcome) {
    const double z = kBest + (kWidth * outcome);
    for (std::size_t i = 0; i < losses.size(); ++i)
      losses[i] = after_look(forecasts_[i], static_cast<Index>(look), z);
    const double own_gain = std::exp(improvement.log_expected(losses));
    if (own_gain * cost < gain * to_finish) break;
    const double chance = kWidth * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    gain += chance * own_gain;
    cost += chance * to_finish;
  }
  return gain / cost;
}

double PlanOption::gain_at(double deviations, const ExpectedImprovement& improvement) const {
  constexpr double kCertain = 1e-9;
  std::vector<NormalLoss> losses;
  for (const GaussianProcess::Joint& one : forecasts_) {
    const NormalLoss loss = final_loss(one);
    losses.push_back({loss.mean + (deviations * loss.deviation), kCertain});
  }
  const double gain = std::exp(improvement.log_expected(losses));
  return gain > kCertain ? gain : 0;
}

}  // namespace winnow::search
