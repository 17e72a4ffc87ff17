#include "search/acquisition.h"

#include <algorithm>

#include "search/lbfgs.h"

namespace winnow::search {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

constexpr std::size_t kDrawsAnywhere = 64;
constexpr std::size_t kDrawsNearby = 48;
constexpr Effort kEffort{.evaluations = 16, .tolerance = 0.003, .first_step = 0.03};

constexpr double kFar = 1e9;

// Two categories are 1 apart. An axis that either lacks does not count.
double squared_distance(const Coordinates& a, const Coordinates& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double apart = (a[i] - b[i]) * (a[i] - b[i]);
    if (!std::isnan(apart)) sum += std::min(apart, 1.0);
  }
  return sum;
}

class Climber {
 public:
  Climber(const Prospects& prospects, const History& history, space::Random& random)
      : prospects_(prospects),
        history_(history),
        axes_(history.encoder().axes()),
        random_(random),
        wary_(history.count(Result::Kind::kFailed) > 1) {}

  std::optional<Scored> run() {
    std::vector<Scored> spread = score_all(draw_anywhere());
    std::vector<Scored> near = score_all(draw_nearby());
    std::optional<Scored> best;
    const auto climb_from = [&](std::vector<Scored>& starts, std::size_t count) {
      for (Scored& start : std::span(starts).first(std::min(count, starts.size()))) {
        climb(start);
        if (!best || start.score > best->score) best = start;
      }
    };
    climb_from(near, 2);
    climb_from(spread, 1);
    return best;
  }

 private:
  void offer(Coordinates point, std::vector<Coordinates>& points) {
    if (history_.encoder().settle(point, random_) && !history_.has(point) &&
        is_in_the_clear(point)) {
      points.push_back(std::move(point));
    }
  }

  [[nodiscard]] bool is_in_the_clear(const Coordinates& point) const {
    constexpr double kRoom = 0.005;
    std::pair<double, bool> nearest{kFar, false};  // and whether it failed
    std::pair<double, bool> second = nearest;
    for (const Observation* other : prospects_.known) {
      const Result::Kind kind = other->result.kind;
      if (kind == Result::Kind::kPending) {
        if (squared_distance(point, other->point) < kRoom * kRoom) return false;
      } else if (wary_) {
        second = std::min(second,
                          {squared_distance(point, other->point), kind == Result::Kind::kFailed});
        if (second < nearest) std::swap(nearest, second);
      }
    }
    return !nearest.second || !second.second;
  }

  std::vector<Coordinates> draw_anywhere() {
    std::vector<Coordinates> points;
    for (std::size_t drawn = 0; points.size() < kDrawsAnywhere && drawn < 8 * kDrawsAnywhere;
         ++drawn) {
      offer(history_.encoder().draw(random_), points);
    }
    return points;
  }

  std::vector<Coordinates> draw_nearby() {
    const double change = std::max(1.0 / static_cast<double>(axes_.size()), 0.3);
    std::vector<Coordinates> points;
    for (std::size_t drawn = 0; points.size() < kDrawsNearby && drawn < 4 * kDrawsNearby; ++drawn) {
      const double rank = std::pow(random_.unit(), 2) * static_cast<double>(prospects_.centres);
      Coordinates point = prospects_.known[static_cast<std::size_t>(rank)]->point;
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
      offer(std::move(point), points);
    }
    return points;
  }

  // Best first.
  [[nodiscard]] std::vector<Scored> score_all(std::vector<Coordinates> points) const {
    Eigen::MatrixXd rows(points.size(), axes_.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      rows.row(static_cast<Index>(i)) = prospects_.processes[0].row_of(points[i]);
    }
    std::vector<std::vector<GaussianProcess::Forecast>> forecasts;
    for (const GaussianProcess& process : prospects_.processes)
      forecasts.push_back(process.forecast_all(rows));
    std::vector<Scored> scored;
    std::vector<Improvement::Guess> guesses(forecasts.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (std::size_t k = 0; k < guesses.size(); ++k)
        guesses[k] = {forecasts[k][i].mean, forecasts[k][i].deviation};
      const double score = prospects_.improvement.log_expected(guesses);
      if (!std::isnan(score)) scored.push_back({std::move(points[i]), score});
    }
    std::ranges::stable_sort(scored, std::greater(), &Scored::score);
    return scored;
  }

  void climb(Scored& scored) {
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

  // Levels are taken for continuous on the way up, and rounded at the top.
  void follow_gradient(Scored& scored) {
    VectorXd row = prospects_.processes[0].row_of(scored.point);
    Box box{row, row};
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (axes_[i].is_category || std::isnan(scored.point[i])) continue;
      box.low[static_cast<Index>(i)] = axes_[i].low;
      box.high[static_cast<Index>(i)] = axes_[i].high;
    }
    if (box.low == box.high) return;
    minimize([this](const VectorXd& at, VectorXd& gradient) { return descend(at, gradient); }, box,
             kEffort, row);
    // The top may be excluded, or have been tried. Then a point on the way there may do.
    std::vector<Coordinates> points;
    for (double share = 1; points.empty() && share > 0.1; share *= 0.7) {
      Coordinates point = scored.point;
      for (std::size_t i = 0; i < point.size(); ++i)
        point[i] = std::lerp(point[i], row[static_cast<Index>(i)], share);
      offer(std::move(point), points);
    }
    take_best(std::move(points), scored);
  }

  double descend(const VectorXd& row, VectorXd& gradient) const {
    std::vector<GaussianProcess::Forecast> forecasts;
    std::vector<Improvement::Guess> guesses;
    for (const GaussianProcess& process : prospects_.processes) {
      const GaussianProcess::Forecast& forecast = forecasts.emplace_back(process.forecast(row));
      guesses.push_back({forecast.mean, forecast.deviation});
    }
    const double score = prospects_.improvement.log_expected(guesses);
    gradient.setZero();
    for (std::size_t k = 0; k < guesses.size(); ++k) {
      gradient -= (guesses[k].by_mean * forecasts[k].mean_slope) +
                  (guesses[k].by_deviation * forecasts[k].deviation_slope);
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
      offer(std::move(other), points);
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

  const Prospects& prospects_;
  const History& history_;
  const std::vector<Axis>& axes_;
  space::Random& random_;
  bool wary_;
};

}  // namespace

std::optional<Scored> find_most_promising(const Prospects& prospects, const History& history,
                                          space::Random& random) {
  return Climber(prospects, history, random).run();
}

}  // namespace winnow::search
