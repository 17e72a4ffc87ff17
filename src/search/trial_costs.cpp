#include "search/trial_costs.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace winnow::search {
namespace {

using Eigen::Index;

constexpr std::size_t kMostLengths = 32;
constexpr std::size_t kEnoughUnimproved = 3;
constexpr std::size_t kMostPaces = 200;
constexpr std::size_t kMostCategories = 8;

constexpr double kBenefitOfTheName = 0.2;

// Holds for "epochs" and "trainer.max_steps", but not for "warmup_steps".
bool names_a_length(const std::string& name) {
  const std::string plain = replace_all(lowercase(split(name, '.').back()), "-", "_");
  const std::vector<std::string_view> words = split(plain, '_');
  const auto is_a_prefix = [](std::string_view word) {
    return is_among(word, {"n", "num", "max", "total", "train", "training"});
  };
  return is_among(words.back(),
                  {"epoch", "epochs", "steps", "iter", "iters", "iterations", "rounds"}) &&
         std::all_of(words.begin(), words.end() - 1, is_a_prefix);
}

struct Fit {
  double centre = 0;
  double error = 0;
};

// The longest trials and the shortest are left out of the error, since some diverge and end early.
Fit fit_constant(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = values[values.size() / 2];
  for (double& value : values) value = std::abs(value - median);
  std::ranges::sort(values);
  const std::size_t kept = values.size() - (values.size() / 3);
  double error = 0;
  for (std::size_t i = 0; i < kept; ++i) error += values[i] / static_cast<double>(kept);
  return {median, error};
}

// A parameter that is named like a length is preferred, unless all lengths are the same without it.
Fit fit_ratios(const std::vector<double>& ratios, const Fit& constant, bool is_named) {
  constexpr double kNone = 1e-9;
  if (std::ranges::any_of(ratios, [](double ratio) { return std::isnan(ratio); }))
    return {0, INFINITY};
  Fit fit = fit_constant(ratios);
  if (is_named && (constant.error >= kNone || fit.error <= kNone))
    fit.error -= constant.error + kBenefitOfTheName;
  return fit;
}

}  // namespace

TrialCosts::TrialCosts(const History& history) : history_(history) {
  fit_lengths();
  fit_paces();
}

// Returns NaN unless the point has a positive number on the axis.
double TrialCosts::log_factor(const Coordinates& point, Proportion proportion) const {
  const Axis& axis = history_.encoder().axes()[proportion.axis];
  const double position = point[proportion.axis];
  if (axis.is_category || std::isnan(position)) return NAN;
  const Value value = history_.encoder().choice_at(axis, std::clamp(position, axis.low, axis.high));
  const double number = value.number().value_or(0);
  return number > 0 ? proportion.power * std::log(number) : NAN;
}

void TrialCosts::fit_lengths() {
  std::vector<const Observation*> completed;
  std::vector<double> lengths;
  double furthest = 1;
  std::size_t unimproved = 0;
  for (const Observation& one : std::views::reverse(history_.all())) {
    const std::span<const CurvePoint> curve = history_.curve_of(one);
    if (curve.empty()) continue;
    furthest = std::max(furthest, curve.back().step);
    if (one.result.kind != Result::Kind::kCompleted || completed.size() == kMostLengths) continue;
    // A trial that ended no better than it began may have diverged and given up.
    if (curve.back().losses[0] >= curve.front().losses[0]) {
      ++unimproved;
      continue;
    }
    completed.push_back(&one);
    lengths.push_back(std::log(curve.back().step));
  }
  knows_lengths_ = !completed.empty() || unimproved >= kEnoughUnimproved;
  usual_length_ = knows_lengths_ ? furthest : kGuessOverFurthest * furthest;
  if (completed.empty()) return;
  const Fit constant = fit_constant(lengths);
  usual_length_ = std::exp(constant.centre);
  // With few trials, only a close fit is no coincidence.
  double least_error = std::min(constant.error / 2, 0.005 * static_cast<double>(lengths.size()));
  for (std::size_t axis = 0; axis < history_.encoder().axes().size(); ++axis) {
    for (const Proportion proportion : {Proportion{axis, 1}, Proportion{axis, -1}}) {
      std::vector<double> ratios = lengths;
      for (std::size_t i = 0; i < ratios.size(); ++i)
        ratios[i] -= log_factor(completed[i]->point, proportion);
      const bool is_named =
          proportion.power > 0 && names_a_length(history_.encoder().name_of(axis));
      const Fit fit = fit_ratios(ratios, constant, is_named);
      if (fit.error >= least_error) continue;
      least_error = fit.error;
      proportion_ = proportion;
      log_ratio_ = fit.centre;
    }
  }
}

double TrialCosts::length(const Coordinates& point) const {
  const double factor = proportion_ ? log_factor(point, *proportion_) : NAN;
  return std::isnan(factor) ? usual_length_ : std::exp(log_ratio_ + factor);
}

double TrialCosts::training() const {
  if (!proportion_) return usual_length_;
  constexpr int kPositions = 200;
  double sum = 0;
  for (int i = 0; i < kPositions; ++i)
    sum += length(Coordinates(history_.encoder().axes().size(), (i + 0.5) / kPositions));
  return sum / kPositions;
}

Eigen::VectorXd TrialCosts::features_of(const Coordinates& point) const {
  std::vector<double> features{1};
  for (std::size_t i = 0; const Axis& axis : history_.encoder().axes()) {
    const double position = point[i++];
    if (!axis.is_category) features.push_back(std::isnan(position) ? 0 : position - 0.5);
    for (std::size_t level = 0;
         axis.is_category && level < std::min(axis.levels.size(), kMostCategories); ++level)
      features.push_back(position == axis.levels[level] ? 0.5 : 0);
  }
  return Eigen::Map<const Eigen::VectorXd>(features.data(), std::ssize(features));
}

void TrialCosts::fit_paces() {
  constexpr double kRidge = 0.05;
  Eigen::MatrixXd products;
  Eigen::VectorXd sums;
  std::size_t count = 0;
  for (const Observation& one : std::views::reverse(history_.all())) {
    if (!one.result.pace) continue;
    const Eigen::VectorXd features = features_of(one.point);
    if (count == 0) {
      products = kRidge * Eigen::MatrixXd::Identity(features.size(), features.size());
      products(0, 0) = 0;
      sums = Eigen::VectorXd::Zero(features.size());
    }
    products += features * features.transpose();
    sums += std::log(*one.result.pace) * features;
    if (++count == kMostPaces) break;
  }
  if (count > 0) pace_weights_ = products.llt().solve(sums);
}

Seconds TrialCosts::pace(const Coordinates& point) const {
  return std::exp(pace_weights_.dot(features_of(point)));
}

}  // namespace winnow::search
