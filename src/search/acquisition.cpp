#include "search/acquisition.h"

#include <algorithm>

#include "search/lbfgs.h"

namespace winnow::search {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

constexpr std::size_t kDrawsAnywhere = 64;
constexpr std::size_t kDrawsNearby = 48;
constexpr MinimizeOptions kAscentOptions{.evaluations = 16, .tolerance = 0.003, .first_step = 0.03};

constexpr double kFar = 1e9;

// Two categories are 1 apart. An axis that either point lacks does not count.
double squared_distance(const Coordinates& a, const Coordinates& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double apart = (a[i] - b[i]) * (a[i] - b[i]);
    if (!std::isnan(apart)) sum += std::min(apart, 1.0);
  }
  return sum;
}

class AcquisitionOptimizer {
 public:
  AcquisitionOptimizer(const AcquisitionInputs& inputs, const History& history,
                       space::Random& random)
      : inputs_(inputs),
        history_(history),
        axes_(history.encoder().axes()),
        random_(random),
        avoids_failures_(history.count(Result::Kind::kFailed) > 1) {}

  std::optional<Scored> run() {
    std::vector<Scored> spread = score_all(draw_anywhere());
    std::vector<Scored> near = score_all(draw_nearby());
    std::optional<Scored> best;
    const auto optimize_from = [&](std::vector<Scored>& starts, std::size_t count) {
      for (Scored& start : std::span(starts).first(std::min(count, starts.size()))) {
        optimize_locally(start);
        if (!best || start.score > best->score) best = start;
      }
    };
    optimize_from(near, 2);
    optimize_from(spread, 1);
    return best;
  }

 private:
  void add_if_allowed(Coordinates point, std::vector<Coordinates>& points) {
    if (history_.encoder().snap(point, random_) && !history_.has(point) &&
        keeps_its_distance(point)) {
      points.push_back(std::move(point));
    }
  }

  [[nodiscard]] bool keeps_its_distance(const Coordinates& point) const {
    constexpr double kLeastDistance = 0.005;
    std::pair<double, bool> nearest{kFar, false};  // The flag says whether that trial failed.
    std::pair<double, bool> second = nearest;
    for (const Observation* other : inputs_.known) {
      const Result::Kind kind = other->result.kind;
      if (kind == Result::Kind::kPending) {
        if (squared_distance(point, other->point) < kLeastDistance * kLeastDistance) return false;
        continue;
      }
      const double apart = squared_distance(point, other->point);
      if (apart < inputs_.least_distance * inputs_.least_distance) return false;
      if (!avoids_failures_) continue;
      second = std::min(second, {apart, kind == Result::Kind::kFailed});
      if (second < nearest) std::swap(nearest, second);
    }
    return !nearest.second || !second.second;
  }

  std::vector<Coordinates> draw_anywhere() {
    std::vector<Coordinates> points;
    for (std::size_t drawn = 0; points.size() < kDrawsAnywhere && drawn < 8 * kDrawsAnywhere;
         ++drawn) {
      add_if_allowed(history_.encoder().draw(random_), points);
    }
    return points;
  }

  std::vector<Coordinates> draw_nearby() {
    const double change = std::max(1.0 / static_cast<double>(axes_.size()), 0.3);
    std::vector<Coordinates> points;
    for (std::size_t drawn = 0; points.size() < kDrawsNearby && drawn < 4 * kDrawsNearby; ++drawn) {
      const double rank = std::pow(random_.unit(), 2) * static_cast<double>(inputs_.centres.size());
      Coordinates point = inputs_.centres[static_cast<std::size_t>(rank)]->point;
      const double width = 0.3 * std::pow(0.03, random_.unit());
      for (std::size_t i = 0; i < point.size(); ++i) {
        const Axis& axis = axes_[i];
        if (axis.levels.empty()) {
          point[i] += width * random_.normal();
        } else if (random_.unit() < change) {
          const double gap = std::max(width, 1 / static_cast<double>(axis.levels.size()));
          point[i] = axis.is_category ? history_.encoder().draw(axis, random_)
                                      : point[i] + (gap * random_.normal());
        }
      }
      add_if_allowed(std::move(point), points);
    }
    return points;
  }

  // Returns the points in order, with the best first.
  [[nodiscard]] std::vector<Scored> score_all(std::vector<Coordinates> points) const {
    Eigen::MatrixXd rows(points.size(), inputs_.processes[0].columns());
    for (std::size_t i = 0; i < points.size(); ++i) {
      rows.row(static_cast<Index>(i)) = inputs_.processes[0].row_of(points[i]);
    }
    std::vector<std::vector<GaussianProcess::Prediction>> predictions;
    for (const GaussianProcess& process : inputs_.processes)
      predictions.push_back(process.predict_all(rows));
    std::vector<Scored> scored;
    std::vector<ExpectedImprovement::NormalLoss> losses(predictions.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (std::size_t k = 0; k < losses.size(); ++k)
        losses[k] = {predictions[k][i].mean, predictions[k][i].deviation};
      const double log_improvement = inputs_.improvement.log_expected(losses);
      double score = log_improvement;
      for (const Differentiable& factor : inputs_.factors) {
        VectorXd unused = VectorXd::Zero(rows.cols());
        score += factor(rows.row(static_cast<Index>(i)), unused);
      }
      if (!std::isnan(score)) scored.push_back({std::move(points[i]), log_improvement, score});
    }
    std::ranges::stable_sort(scored, std::greater(), &Scored::score);
    return scored;
  }

  void optimize_locally(Scored& scored) {
    follow_gradient(scored);
    if (!take_best(neighbours_of(scored.point), scored)) return;
    follow_gradient(scored);
    take_best(neighbours_of(scored.point), scored);
  }

  bool take_best(std::vector<Coordinates> points, Scored& scored) const {
    if (points.empty()) return false;
    std::vector<Scored> ranking = score_all(std::move(points));
    if (ranking.empty() || ranking[0].score <= scored.score) return false;
    scored = std::move(ranking[0]);
    return true;
  }

  // Levels are treated as continuous during the ascent, and rounded at its end.
  void follow_gradient(Scored& scored) {
    VectorXd row = inputs_.processes[0].row_of(scored.point);
    Box box{row, row};
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (axes_[i].is_category || std::isnan(scored.point[i])) continue;
      box.low[static_cast<Index>(i)] = axes_[i].low;
      box.high[static_cast<Index>(i)] = axes_[i].high;
    }
    if (box.low == box.high) return;
    minimize([this](const VectorXd& at, VectorXd& gradient) { return negated_score(at, gradient); },
             box, kAscentOptions, row);
    // The maximum may be excluded or already tried. Then a point on the way to it may do.
    std::vector<Coordinates> points;
    for (double share = 1; points.empty() && share > 0.1; share *= 0.7) {
      Coordinates point = scored.point;
      for (std::size_t i = 0; i < point.size(); ++i)
        point[i] = std::lerp(point[i], row[static_cast<Index>(i)], share);
      add_if_allowed(std::move(point), points);
    }
    take_best(std::move(points), scored);
  }

  double negated_score(const VectorXd& row, VectorXd& gradient) const {
    std::vector<GaussianProcess::Prediction> predictions;
    std::vector<ExpectedImprovement::NormalLoss> losses;
    for (const GaussianProcess& process : inputs_.processes) {
      const GaussianProcess::Prediction& prediction =
          predictions.emplace_back(process.predict(row));
      losses.push_back({prediction.mean, prediction.deviation});
    }
    double score = inputs_.improvement.log_expected(losses);
    gradient.setZero();
    for (const Differentiable& factor : inputs_.factors) {
      VectorXd own = VectorXd::Zero(row.size());
      score += factor(row, own);
      gradient -= own;
    }
    for (std::size_t k = 0; k < losses.size(); ++k) {
      gradient -= (losses[k].by_mean * predictions[k].mean_gradient) +
                  (losses[k].by_deviation * predictions[k].deviation_gradient);
    }
    return -score;
  }

  std::vector<Coordinates> neighbours_of(const Coordinates& point) {
    constexpr std::size_t kMostCategories = 8;
    std::vector<Coordinates> points;
    const auto change = [&](std::size_t axis, std::size_t level) {
      if (level >= axes_[axis].levels.size() || axes_[axis].levels[level] == point[axis]) return;
      Coordinates other = point;
      other[axis] = axes_[axis].levels[level];
      add_if_allowed(std::move(other), points);
    };
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::size_t levels = axes_[i].levels.size();
      if (levels == 0 || std::isnan(point[i])) continue;
      if (!axes_[i].is_category) {
        change(i, axes_[i].nearest(point[i]) - 1);
        change(i, axes_[i].nearest(point[i]) + 1);
        continue;
      }
      for (std::size_t level = 0; level < std::min(levels, kMostCategories); ++level) {
        change(i, levels > kMostCategories ? random_.below(levels) : level);
      }
    }
    return points;
  }

  const AcquisitionInputs& inputs_;
  const History& history_;
  const std::vector<Axis>& axes_;
  space::Random& random_;
  bool avoids_failures_;
};

}  // namespace

std::optional<Scored> maximize_acquisition(const AcquisitionInputs& inputs, const History& history,
                                           space::Random& random) {
  return AcquisitionOptimizer(inputs, history, random).run();
}

}  // namespace winnow::search
