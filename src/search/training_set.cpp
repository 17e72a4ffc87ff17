#include "search/training_set.h"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <limits>
#include <numbers>
#include <ranges>

#include "search/flat_start.h"

namespace winnow::search {
namespace {

using Eigen::Index;
using Kind = Result::Kind;

constexpr std::size_t kMostResults = 256;
constexpr std::size_t kMostPending = 64;

// A curve takes several rows, so fewer configurations fit.
constexpr std::size_t kMostCurves = 56;
constexpr std::size_t kMostCompletedCurves = 16;
constexpr std::size_t kMostInDetail = 20;
constexpr std::size_t kMostAssumed = 40;
// A curve's rows lie at least this many times as far as the one before, and none of them, unless it
// is the only one, in its first part of this size.
constexpr double kBetweenRows = 1.9;
constexpr double kEarliestShare = 0.04;

// Returns the results with the best first. If they are too many, half of the set is the best ones,
// a quarter is the latest, and a quarter is a fixed sample.
Observations choose_results(const History& history, bool has_curves) {
  const std::size_t most = has_curves ? kMostCurves : kMostResults;
  const std::size_t completed = has_curves ? history.count(Kind::kCompleted) : 0;
  Observations ranking = history.ranked(completed + (most / 2));
  if (ranking.size() <= most) return ranking;
  const auto at = [&](std::size_t place) {
    return ranking.begin() + static_cast<std::ptrdiff_t>(std::min(place, ranking.size()));
  };
  // The best that were stopped must stay in view, however many have completed.
  if (completed > kMostCompletedCurves)
    std::rotate(at(kMostCompletedCurves), at(completed),
                at(completed + std::min(most / 2, history.count(Kind::kPruned))));
  std::partial_sort(at(most / 2), at(most * 3 / 4), ranking.end(), std::greater<>());
  std::ranges::partial_sort(at(most * 3 / 4), at(most), ranking.end(), {}, &Observation::key);
  ranking.resize(most);
  return ranking;
}

std::vector<double> sorted_copy(const Eigen::VectorXd& values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted;
}

// Where a quarter of the losses are all but equal, as when models learn nothing, a worse one says
// no more than they do, and would drive the search away from the good ones beside it.
void level_at_plateau(Eigen::VectorXd& losses) {
  constexpr double kFlatness = 0.05;
  const std::vector<double> sorted = sorted_copy(losses);
  const std::size_t width = std::max<std::size_t>(sorted.size() / 4, 2);
  for (std::size_t i = 1; i + width < sorted.size(); ++i) {
    if (sorted[i + width] - sorted[i] >= kFlatness * (sorted[i] - sorted[0])) continue;
    losses = losses.cwiseMin(sorted[i + width]);
    return;
  }
}

// Early and late losses lie far apart. Their ranks keep the differences among either visible, and
// their sizes show how much better the best are.
void blend_with_ranks(Eigen::VectorXd& losses) {
  constexpr double kWorst = 1.5;
  const std::vector<double> sorted = sorted_copy(losses);
  const double median = sorted[sorted.size() / 2];
  const double scale = std::max(median - sorted[0], std::numeric_limits<double>::min());
  const Eigen::ArrayXd sizes = (losses.array() - median) / scale;
  losses = (normal_scores(losses).array() / 2) +
           (sizes > 0).select(sizes.max(0).log1p().min(kWorst), sizes);
}

// A loss that has diverged, or that of a failure, becomes worse than any other.
bool replace_infinities(Eigen::VectorXd& losses) {
  const auto finite = losses.array().isFinite();
  if (!finite.any()) return false;
  losses /= 4;  // This leaves room for worse losses.
  const double best = losses.minCoeff();
  const double worst = finite.select(losses, best).maxCoeff();
  const double past = worst + (worst > best ? (worst - best) / 4 : std::max(std::abs(worst), 1.0));
  losses = finite.select(losses, past);
  return true;
}

TrainingSet::Data make_data(const std::vector<Eigen::VectorXd>& rows,
                            const std::vector<double>& values, Index columns) {
  TrainingSet::Data data{Eigen::MatrixXd(rows.size(), columns),
                         Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values))};
  for (Index i = 0; const Eigen::VectorXd& row : rows) data.rows.row(i++) = row;
  return data;
}

}  // namespace

Eigen::VectorXd normal_scores(const Eigen::VectorXd& values) {
  const std::vector<double> sorted = sorted_copy(values);
  return values.unaryExpr([&](double value) {
    const auto [low, high] = std::ranges::equal_range(sorted, value);
    const auto ranks = static_cast<double>((low - sorted.begin()) + (high - sorted.begin()));
    return std::numbers::sqrt2 *
           boost::math::erf_inv((ranks / static_cast<double>(sorted.size())) - 1);
  });
}

TrainingSet::TrainingSet(const History& history, const TrialCosts& costs)
    : history_(history), costs_(costs) {
  const Observations pending = history.pending(kMostPending);
  has_curves_ = history.count(Kind::kPruned) > 0 || std::ranges::any_of(pending, [&](auto* one) {
                  return !history.curve_of(*one).empty();
                });
  if (has_curves_) flat_start_ = find_flat_start(history, costs);
  members_ = choose_results(history, has_curves_);
  for (std::size_t rank = 0; const Observation* one : members_)
    add_rows(*one, has_curves_ && rank++ < kMostInDetail ? 4 : 1);
  for (const Observation* one : pending) add_rows(*one, pending.size() > 16 ? 1 : 3);
  members_.insert(members_.end(), pending.begin(), pending.end());
  for (const Row& row : rows_) {
    if (row.losses != nullptr) objectives_ = std::max(objectives_, row.losses->size());
    requirements_ = std::max(requirements_, row.of->result.excesses.size());
  }
}

// The rows go back from the curve's end.
void TrainingSet::add_rows(const Observation& one, std::size_t most) {
  const Result& result = one.result;
  const std::span<const CurvePoint> curve = history_.curve_of(one);
  const std::size_t first = rows_.size();
  double below = INFINITY;
  if (result.kind == Kind::kCompleted || result.kind == Kind::kFailed) {
    rows_.push_back({&one, end_of(one), result.kind == Kind::kFailed ? nullptr : &result.losses});
    below = result.kind == Kind::kFailed ? 0 : result.curve.last_step() / kBetweenRows;
  }
  for (const CurvePoint& point : std::views::reverse(curve)) {
    if (point.step > below) continue;
    if (rows_.size() - first == most || point.step <= flat_start_ * length_of(one)) break;
    if (rows_.size() > first && point.step < kEarliestShare * length_of(one)) break;
    rows_.push_back({&one, Stage::at(point.step, length_of(one), number_of(one)), &point.losses});
    below = point.step / kBetweenRows;
  }
}

double TrainingSet::number_of(const Observation& one) const {
  return static_cast<double>(&one - history_.all().data());
}

double TrainingSet::length_of(const Observation& one) const {
  const double so_far = history_.step_of(one);
  const double expected = costs_.length(one.point);
  return expected > so_far * 0.999 ? expected
                                   : so_far * (one.result.kind == Kind::kCompleted ? 1 : 1.25);
}

std::optional<TrainingSet::Data> TrainingSet::losses(const GaussianProcess& process,
                                                     std::size_t objective) const {
  std::vector<Eigen::VectorXd> rows;
  std::vector<double> values;
  for (const Row& row : rows_) {
    const double loss = row.losses != nullptr ? row.losses->at(objective) : INFINITY;
    if (std::isnan(loss)) continue;
    rows.push_back(process.row_of(row.of->point, row.stage));
    values.push_back(loss);
  }
  // What a stopped trial might still show is no reason to start another just like it.
  for (std::size_t stopped = 0; const Observation* one : members_) {
    const Kind kind = one->result.kind;
    if (kind == Kind::kPending || (kind == Kind::kPruned && ++stopped <= kMostAssumed))
      rows.push_back(process.row_of(one->point, end_of(*one)));
  }
  Data data = make_data(rows, values, process.columns());
  if (!replace_infinities(data.values)) return std::nullopt;
  if (has_curves_) {
    blend_with_ranks(data.values);
  } else {
    level_at_plateau(data.values);
  }
  return data;
}

std::optional<TrainingSet::Data> TrainingSet::excesses(const GaussianProcess& process,
                                                       std::size_t part) const {
  std::vector<Eigen::VectorXd> rows;
  std::vector<double> values;
  for (const Observation* one : members_) {
    const std::vector<double>& excesses = one->result.excesses;
    if (part >= excesses.size()) continue;
    rows.push_back(process.row_of(one->point));
    values.push_back(std::isnan(excesses[part]) ? INFINITY : excesses[part]);
  }
  Data data = make_data(rows, values, process.columns());
  const auto is_missing = data.values.array().isInf().eval();
  if (!replace_infinities(data.values)) return std::nullopt;
  data.values = is_missing.select(data.values.cwiseAbs(), data.values);
  return data;
}

}  // namespace winnow::search
