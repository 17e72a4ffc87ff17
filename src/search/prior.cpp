#include "search/prior.h"

#include <algorithm>

#include "search/training_set.h"

namespace winnow::search {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

constexpr std::size_t kMostEarlierResults = 120;
constexpr std::size_t kMostStarts = 3;
// These hold after one result. The baseline's halves with each result that beats it.
constexpr double kBaselineWeight = 8;
constexpr double kEarlierWeight = 30;

bool has_a_position(const Coordinates& point) {
  return std::ranges::any_of(point, [](double position) { return !std::isnan(position); });
}

bool are_close(const Coordinates& a, const Coordinates& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return !(std::abs(x - y) > 0.15); });
}

// Returns Kendall's rank correlation, drawn toward a hopeful value while the pairs are few.
double agreement(const std::vector<std::pair<double, double>>& pairs) {
  double sum = 4;
  double count = 8;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j, ++count) {
      const double product =
          (pairs[i].first - pairs[j].first) * (pairs[i].second - pairs[j].second);
      sum += (product > 0 ? 1 : 0) - (product < 0 ? 1 : 0);
    }
  }
  return sum / count;
}

Differentiable scaled(double weight, Differentiable function) {
  return [weight, function = std::move(function)](const VectorXd& row, VectorXd& gradient) {
    const double value = function(row, gradient);
    gradient *= weight;
    return weight * value;
  };
}

}  // namespace

Prior::Prior(const Settings& settings, const Encoder& encoder) : axes_(encoder.axes()) {
  if (settings.baseline && has_a_position(encoder.encode(*settings.baseline))) {
    baseline_ = encoder.encode(*settings.baseline);
    baseline_key_ = space::key_of(*settings.baseline);
  }
  given_ = settings.first.size() + (baseline_ ? 1 : 0);
  for (const EarlierSweep& sweep : settings.earlier) learn(sweep, encoder);
}

// Only the order of another sweep's results means anything here.
void Prior::learn(const EarlierSweep& sweep, const Encoder& encoder) {
  std::vector<std::pair<double, Coordinates>> results;
  for (const EarlierResult& result : sweep) {
    if (Coordinates point = encoder.encode(result.params); has_a_position(point))
      results.emplace_back(result.loss, std::move(point));
  }
  if (results.empty()) return;
  std::ranges::stable_sort(results, {}, [](const auto& result) { return result.first; });
  Earlier& earlier = earlier_.emplace_back(Earlier{GaussianProcess(axes_), {}});
  const std::size_t count = std::min(results.size(), kMostEarlierResults);
  Eigen::MatrixXd rows(count, earlier.process.columns());
  VectorXd losses(count);
  for (std::size_t i = 0; i < count; ++i) {
    // The better half of the rows are the best results, and the rest are spread over the others.
    const std::size_t best = count / 2;
    const auto& [loss, point] =
        results[i < best ? i : best + ((i - best) * (results.size() - best) / (count - best))];
    rows.row(static_cast<Index>(i)) = earlier.process.row_of(point);
    losses[static_cast<Index>(i)] = loss;
    const auto is_close = [&point](const Coordinates& other) { return are_close(point, other); };
    if (i <= count / 4 && earlier.best.size() < kMostStarts &&
        std::ranges::none_of(earlier.best, is_close))
      earlier.best.push_back(point);
  }
  earlier.process.train(rows, normal_scores(losses), true);
}

std::optional<Coordinates> Prior::suggest(const History& history, space::Random& random) const {
  const auto usable = [&](Coordinates point) {
    const bool is_new = history.encoder().snap(point, random) && !history.has(point);
    return is_new ? std::optional(std::move(point)) : std::nullopt;
  };
  std::size_t turn = history.all().size() - std::min(history.all().size(), given_);
  for (std::size_t place = 0; place < kMostStarts; ++place) {
    for (const Earlier& earlier : earlier_) {
      if (place < earlier.best.size() && turn-- == 0) return usable(earlier.best[place]);
    }
  }
  return std::nullopt;
}

double Prior::log_near_baseline(const VectorXd& row, VectorXd& gradient) const {
  double squares = 0;
  for (std::size_t i = 0; baseline_ && i < axes_.size(); ++i) {
    const double apart = row[static_cast<Index>(i)] - (*baseline_)[i];
    if (std::isnan(apart)) continue;
    squares += axes_[i].is_category ? std::min(apart * apart, 0.2) : apart * apart;
    if (!axes_[i].is_category) gradient[static_cast<Index>(i)] = -apart;
  }
  return -squares / 2;
}

std::vector<Differentiable> Prior::factors(std::span<const Observation* const> results,
                                           const Forecast& forecast, double evidence) const {
  std::vector<Differentiable> all;
  const auto baseline = std::ranges::find(results, baseline_key_, &Observation::key);
  if (baseline_) {
    const auto beats_it = [&](const Observation* one) {
      return forecast(*one) < forecast(**baseline);
    };
    const auto beaten = baseline == results.end() ? 0 : std::ranges::count_if(results, beats_it);
    const double weight = kBaselineWeight / evidence / std::exp2(beaten);
    all.push_back(scaled(weight, std::bind_front(&Prior::log_near_baseline, this)));
  }
  for (const Earlier& earlier : earlier_) {
    const auto promise = [&process = earlier.process](const VectorXd& row, VectorXd& gradient) {
      const GaussianProcess::Prediction prediction = process.predict(row);
      gradient = -prediction.mean_gradient;
      return -prediction.mean;
    };
    std::vector<std::pair<double, double>> pairs;
    for (const Observation* one : results.first(std::min<std::size_t>(results.size(), 64)))
      pairs.emplace_back(earlier.process.predict(earlier.process.row_of(one->point)).mean,
                         forecast(*one));
    const double weight =
        kEarlierWeight * agreement(pairs) / evidence / static_cast<double>(earlier_.size());
    if (weight > 0) all.push_back(scaled(weight, promise));
  }
  return all;
}

}  // namespace winnow::search
