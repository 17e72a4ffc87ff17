#include "search/expected_improvement.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace winnow::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Gain {
  double log = -kInfinity;
  double by_mean = 0;
  double by_deviation = 0;
};

// The gain is the expected amount by which the loss is below `bound`.
Gain gain_below(double bound, const ExpectedImprovement::NormalLoss& loss) {
  if (bound == -kInfinity) return {};
  const double z = (bound - loss.mean) / loss.deviation;
  const double log_density = (-z * z / 2) - (std::log(2 * std::numbers::pi) / 2);
  // The gain is deviation * (density + z * share). Far out those terms cancel, so a series is used.
  double log_gain = 0;
  double density_over_gain = 0;
  double share_over_gain = 0;
  if (z > -25) {
    const double share = std::erfc(-z / std::numbers::sqrt2) / 2;
    const double gain = std::exp(log_density) + (z * share);
    log_gain = std::log(gain);
    density_over_gain = std::exp(log_density) / gain;
    share_over_gain = share / gain;
  } else {
    const double small = 1 / (z * z);
    density_over_gain = 1 / (small * (1 - (3 * small) + (15 * small * small)));
    log_gain = log_density - std::log(density_over_gain);
    share_over_gain = (1 - density_over_gain) / z;
  }
  return {log_gain + std::log(loss.deviation), -share_over_gain / loss.deviation,
          density_over_gain / loss.deviation};
}

Gain gain_between(double low, double high, const ExpectedImprovement::NormalLoss& loss) {
  const Gain all = gain_below(high, loss);
  const Gain below = gain_below(low, loss);
  const double lost = std::min(std::exp(below.log - all.log), 1 - 1e-12);
  return {all.log + std::log1p(-lost), (all.by_mean - (lost * below.by_mean)) / (1 - lost),
          (all.by_deviation - (lost * below.by_deviation)) / (1 - lost)};
}

}  // namespace

ExpectedImprovement::ExpectedImprovement(std::span<const Losses> results, space::Random& random,
                                         const Losses& furthest) {
  constexpr double kMostTiles = 300;
  constexpr int kDirections = 16;
  const std::vector<std::size_t> positions = pareto_fronts(results, 1)[0];
  std::vector<const Losses*> front;
  for (const std::size_t position : positions) front.push_back(&results[position]);
  // Both corners lie a margin past the front's ends, so that extending the front counts too.
  Losses ideal;
  Losses worst;
  double tiles = 1;
  for (std::size_t objective = 0; objective < results[0].size(); ++objective) {
    const auto loss = [&](const Losses* one) { return (*one)[objective]; };
    const auto [low, high] = std::ranges::minmax(front, {}, loss);
    const double margin = std::max((loss(high) - loss(low)) / 4, 0.5);
    ideal.push_back(loss(low) - margin);
    worst.push_back(std::max(loss(high), furthest.empty() ? loss(high) : furthest[objective]) +
                    margin);
    if (objective > 0)
      tiles *= static_cast<double>(front.size() + objective) / static_cast<double>(objective);
  }
  Tile tile;
  if (tiles <= kMostTiles) add_exact_tiles(front, worst, tile);
  while (tiles > kMostTiles && tiles_.size() < kDirections) add_random_tile(front, ideal, random);
}

// The tile's corner is the first dominated point in a random direction from the ideal point.
void ExpectedImprovement::add_random_tile(const std::vector<const Losses*>& front,
                                          const Losses& ideal, space::Random& random) {
  Losses direction(ideal.size());
  for (double& part : direction) part = 0.01 + std::abs(random.normal());
  double reach = kInfinity;
  for (const Losses* one : front) {
    double needed = 0;
    for (std::size_t i = 0; i < ideal.size(); ++i)
      needed = std::max(needed, ((*one)[i] - ideal[i]) / direction[i]);
    reach = std::min(reach, needed);
  }
  Tile& tile = tiles_.emplace_back();
  for (std::size_t i = 0; i < ideal.size(); ++i)
    tile.push_back({-kInfinity, ideal[i] + (reach * direction[i])});
}

// Slices along the next objective. Within a slice, only results that are below it can dominate.
void ExpectedImprovement::add_exact_tiles(std::vector<const Losses*> front, const Losses& worst,
                                          Tile& tile) {
  const std::size_t objective = tile.size();
  const auto loss = [&](const Losses* one) { return (*one)[objective]; };
  std::ranges::stable_sort(front, {}, loss);
  if (objective + 1 == worst.size()) {
    tiles_.emplace_back(tile).push_back(
        {-kInfinity, front.empty() ? worst[objective] : loss(front[0])});
    return;
  }
  for (std::size_t below = 0; below <= front.size(); ++below) {
    tile.push_back({below > 0 ? loss(front[below - 1]) : -kInfinity,
                    below < front.size() ? loss(front[below]) : worst[objective]});
    if (tile.back().low < tile.back().high) {
      add_exact_tiles({front.begin(), front.begin() + static_cast<std::ptrdiff_t>(below)}, worst,
                      tile);
    }
    tile.pop_back();
  }
}

double ExpectedImprovement::log_expected(std::span<NormalLoss> losses) const {
  for (NormalLoss& loss : losses) loss.by_mean = loss.by_deviation = 0;
  double total = -kInfinity;
  std::vector<Gain> gains(losses.size());
  for (const Tile& tile : tiles_) {
    double own = 0;
    for (std::size_t i = 0; i < losses.size(); ++i) {
      gains[i] = gain_between(tile[i].low, tile[i].high, losses[i]);
      own += gains[i].log;
    }
    total = std::max(total, own) + std::log1p(std::exp(-std::abs(total - own)));
    const double share = std::exp(own - total);
    for (std::size_t i = 0; i < losses.size(); ++i) {
      losses[i].by_mean = std::lerp(losses[i].by_mean, gains[i].by_mean, share);
      losses[i].by_deviation = std::lerp(losses[i].by_deviation, gains[i].by_deviation, share);
    }
  }
  return total;
}

}  // namespace winnow::search
