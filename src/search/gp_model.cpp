#include "search/gp_model.h"

#include <algorithm>

namespace winnow::search {
namespace {

using Eigen::Index;
using Eigen::VectorXd;
using Kind = Result::Kind;

// The processes are refitted once more than one result in this many is new.
constexpr std::size_t kResultsForARefit = 12;
constexpr std::size_t kCurvesForARefit = 6;

// No suggestion lies closer to a result than this, with 1 for the width of a range.
constexpr double kLeastDistance = 0.002;
constexpr double kLeastDistanceOfCurves = 0.01;
constexpr double kLeastDistanceToExplore = 0.1;

// These are in standard deviations of the transformed losses. Without a margin over pending trials,
// a confident model would start near-copies of them.
constexpr double kLittleToGain = 1e-3;
constexpr double kNothingToGain = 1e-9;
constexpr double kMarginOverPending = 0.01;
constexpr double kMarginOverCurves = 0.3;
constexpr double kMarginToExplore = 0.03;

// Returns whether the baseline has beaten the first two trials after it.
bool baseline_leads(const Settings& settings, const History& history) {
  const std::span first =
      std::span(history.all()).first(std::min<std::size_t>(history.all().size(), 3));
  const auto loss_of = [](const Observation& one) {
    return one.result.can_rank() ? one.result.losses[0] : INFINITY;
  };
  const auto best = std::ranges::min_element(first, {}, loss_of);
  return best != first.end() && best->result.can_rank() && settings.is_baseline(best->key);
}

}  // namespace

GpModel::GpModel(const Settings& settings, const History& history)
    : settings_(settings), history_(history), prior_(settings, history.encoder()) {}

bool GpModel::is_starting() const {
  const std::size_t axes = history_.encoder().axes().size();
  std::size_t wanted = std::clamp<std::size_t>(axes + 2, 5, 10);
  // A good prior says where to begin, and a budget of time cannot afford points that are blind to
  // cost.
  const bool is_eager =
      baseline_leads(settings_, history_) || !settings_.earlier.empty() || settings_.time;
  if (is_eager && history_.count(Kind::kPruned) == 0) wanted = 3;
  return axes == 0 || history_.finished() < 3 || history_.all().size() < wanted;
}

std::optional<Coordinates> GpModel::suggest(const History& /*history*/, space::Random& random) {
  if (is_starting()) return suggest_a_start(random);
  if (!fit()) return std::nullopt;
  if (!training_set().has_curves()) return suggest_fitted(random);
  // Each curve may turn out a little better than the next, which is no reason for near-copies.
  auto found = maximize(kMarginOverCurves, kLeastDistanceOfCurves, random);
  return found ? std::optional(std::move(found->point)) : std::nullopt;
}

bool GpModel::fit(std::optional<double> trainings) {
  fitted_ = std::make_unique<Fitted>(history_);
  const TrainingSet& set = fitted_->set;
  const std::vector<Axis>& axes = history_.encoder().axes();
  if (axes.empty() || set.objectives() == 0) return false;
  fitted_->evidence = std::max(trainings.value_or(static_cast<double>(history_.finished())), 1.0);
  // The more results there are, the less a refit changes and the more it costs.
  const std::size_t known =
      history_.finished() + (set.has_curves() ? 2 * history_.count(Kind::kCompleted) : 0);
  const std::size_t between_refits =
      set.members().size() / (set.has_curves() ? kCurvesForARefit : kResultsForARefit);
  const bool refit = known < refitted_at_ || known - refitted_at_ > between_refits;
  if (refit) refitted_at_ = known;
  processes_.resize(set.objectives(), GaussianProcess(axes));
  for (std::size_t i = 0; i < processes_.size(); ++i) {
    const auto data = set.losses(processes_[i], i);
    if (!data) return false;
    processes_[i].train(data->rows, data->values, refit);
  }
  requirements_.resize(set.requirements(), GaussianProcess(axes));
  for (std::size_t i = 0; i < requirements_.size(); ++i) {
    const auto data = set.excesses(requirements_[i], i);
    if (!data) continue;
    requirements_[i].train(data->rows, data->values, refit);
    fitted_->requirements.push_back(&requirements_[i]);
  }
  forecast_members();
  return true;
}

void GpModel::forecast_members() {
  const TrainingSet& set = fitted_->set;
  for (const GaussianProcess& process : processes_) {
    for (const Observation* one : set.members())
      fitted_->forecasts[one].push_back(
          process.mean_at(process.row_of(one->point, set.end_of(*one))));
  }
}

const Losses& GpModel::forecast(const Observation& member) const {
  return fitted_->forecasts.at(&member);
}

std::optional<Coordinates> GpModel::suggest_fitted(space::Random& random, double margin) {
  // Once the best region has little more to give, every other trial looks elsewhere, and once it
  // has nothing, every one does.
  if (exhausted_ && random.below(2) == 0) return explore(random);
  auto found = maximize(margin, kLeastDistance, random);
  if (!found) return std::nullopt;
  const bool can_tell = margin == 0 && processes_.size() == 1;
  exhausted_ = can_tell && found->log_improvement < std::log(kLittleToGain);
  if (can_tell && found->log_improvement < std::log(kNothingToGain)) return explore(random);
  return std::move(found->point);
}

// Looks in a category that the process rates as poor, or where it promises a real gain.
std::optional<Coordinates> GpModel::explore(space::Random& random) const {
  if (random.below(3) > 0) {
    if (auto point = suggest_in_a_branch(history_, random)) return point;
  }
  auto found = maximize(kMarginToExplore, kLeastDistanceToExplore, random);
  return found ? std::optional(std::move(found->point)) : std::nullopt;
}

std::optional<Scored> GpModel::maximize(double margin, double least_distance,
                                        space::Random& random) const {
  const ExpectedImprovement improvement(results_to_beat(margin), random);
  const Observations centres = choose_centres();
  const std::vector<Differentiable> weights = factors();
  return maximize_acquisition(
      {processes_, improvement, training_set().members(), centres, weights, least_distance},
      history_, random);
}

// Returns forecasts, since the lowest of noisy losses is partly luck. Results outside the space
// cannot be had again, and count only if there are no others. Until a result meets the requirement,
// there is only the worst to beat.
std::vector<Losses> GpModel::results_to_beat(double margin) const {
  const Observations& all = training_set().members();
  const bool any_in_space = std::ranges::any_of(all, &Observation::in_space);
  std::vector<Losses> results;
  Losses worst = forecast(*all[0]);
  for (const Observation* one : all) {
    const Result& result = one->result;
    Losses losses = forecast(*one);
    std::ranges::transform(worst, losses, worst.begin(), std::ranges::max);
    const bool may_rank = result.kind == Kind::kCompleted ? result.meets_requirement
                                                          : chance_to_meet(one->point) >= 0.5;
    if ((any_in_space && !one->in_space) || !may_rank) continue;
    for (double& loss : losses)
      loss -= margin + (result.kind == Kind::kPending ? kMarginOverPending : 0);
    results.push_back(std::move(losses));
  }
  if (results.empty()) results.push_back(worst);
  return results;
}

Observations GpModel::choose_centres() const {
  Observations centres = training_set().members();
  if (training_set().has_curves() && processes_.size() == 1) {
    std::ranges::stable_sort(centres, {}, [&](const Observation* one) {
      return std::pair(!one->result.meets_requirement, forecast(*one)[0]);
    });
  }
  centres.resize(std::min<std::size_t>(processes_.size() == 1 ? 8 : 32, centres.size()));
  return centres;
}

std::vector<Differentiable> GpModel::factors() const {
  Observations results = training_set().members();
  std::erase_if(results, [](const Observation* one) { return !one->result.is_finished(); });
  std::vector<Differentiable> all = prior_.factors(
      results, [this](const Observation& one) { return forecast(one)[0]; }, fitted_->evidence);
  if (!fitted_->requirements.empty())
    all.emplace_back(std::bind_front(&GpModel::log_chance_to_meet, this));
  if (settings_.time && costs().knows_paces())
    all.emplace_back(std::bind_front(&GpModel::log_cheapness, this));
  return all;
}

double GpModel::log_chance_to_meet(const VectorXd& row, VectorXd& gradient) const {
  double sum = 0;
  for (const GaussianProcess* process : fitted_->requirements) {
    const GaussianProcess::Prediction excess = process->predict(row);
    const double z = (process->zero() - excess.mean) / excess.deviation;
    // This logistic curve is close to the normal one, and keeps a slope however far out.
    const double logit = 1.7 * z;
    sum += std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit)));
    gradient -= 1.7 / (1 + std::exp(logit)) / excess.deviation *
                (excess.mean_gradient + (z * excess.deviation_gradient));
  }
  return sum;
}

double GpModel::chance_to_meet(const Coordinates& point) const {
  if (fitted_->requirements.empty()) return 1;
  VectorXd unused = VectorXd::Zero(processes_[0].columns());
  return std::exp(log_chance_to_meet(processes_[0].row_of(point), unused));
}

// The expected improvement is divided by the root of the expected time.
double GpModel::log_cheapness(const VectorXd& row, VectorXd& gradient) const {
  constexpr double kStep = 0.05;
  const std::vector<Axis>& axes = history_.encoder().axes();
  const auto at = [&](const Coordinates& point) {
    return -std::log(costs().pace(point) * costs().length(point)) / 2;
  };
  const Coordinates point(row.begin(), row.begin() + std::ssize(axes));
  const double value = at(point);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].is_category) continue;
    Coordinates moved = point;
    moved[i] += kStep;
    gradient[static_cast<Index>(i)] = (at(moved) - value) / kStep;
  }
  return value;
}

}  // namespace winnow::search
