#include "insight/fanova.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "space/random.h"

namespace winnow::insight {
namespace {

constexpr std::size_t kTrees = 48;
constexpr std::size_t kDeepest = 24;

using Rows = std::span<std::size_t>;

struct Split {
  std::size_t feature = 0;
  std::size_t cell = 0;  // This is the first cell on the upper side.
  double gain = 0;
};

// All trees add to these totals.
struct ForestTotals {
  Decomposition sums;
  std::vector<double> predicted;  // Each row sums the trees that were not fitted to it.
  std::vector<double> predictions;
};

// The tree is not stored: each leaf adds to the marginals as it is made.
class Tree {
 public:
  Tree(std::span<const Feature> features, std::span<const double> results, space::Random& random,
       ForestTotals& totals)
      : features_(features), results_(results), random_(random), totals_(totals) {
    for (const Feature& feature : features) {
      box_.emplace_back(0, feature.cells);
      marginals_.emplace_back(feature.cells + 1);
    }
  }

  void fit() {
    std::vector<std::size_t> drawn(results_.size());
    std::vector<bool> is_drawn(results_.size());
    for (std::size_t& row : drawn) is_drawn[row = random_.below(results_.size())] = true;
    std::vector<std::size_t> out_of_bag;
    for (std::size_t row = 0; row < results_.size(); ++row) {
      if (!is_drawn[row]) out_of_bag.push_back(row);
    }
    grow(drawn, out_of_bag, 1, 0);
    const double variance = squares_ - (mean_ * mean_);
    if (variance < 1e-12) return;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      double level = 0;
      double spread = 0;
      for (const double change : std::span(marginals_[i]).first(features_[i].cells)) {
        level += change;
        spread += (level - mean_) * (level - mean_) / static_cast<double>(features_[i].cells);
      }
      totals_.sums.main_effects[i] += spread / variance / kTrees;
    }
  }

 private:
  void grow(Rows rows, Rows out_of_bag, double volume, std::size_t depth) {
    double sum = 0;
    for (const std::size_t row : rows) sum += results_[row];
    Split best;
    // Starting at a random feature keeps ties from favouring any.
    const std::size_t first = random_.below(features_.size());
    const std::size_t fewest = std::max<std::size_t>(results_.size() / 500, 2);
    for (std::size_t i = 0; i < features_.size() && depth < kDeepest && rows.size() >= fewest; ++i)
      try_splits(best, (first + i) % features_.size(), rows, sum);
    if (best.gain == 0) {
      add_leaf(sum / static_cast<double>(rows.size()), out_of_bag, volume);
      return;
    }
    totals_.sums.gains[best.feature] += best.gain;
    const auto divide = [&](Rows all) {
      const auto is_below = [&](std::size_t row) {
        return features_[best.feature].of_row[row] < best.cell;
      };
      return all.size() - std::ranges::partition(all, is_below).size();
    };
    const std::size_t below = divide(rows);
    const std::size_t out_of_bag_below = divide(out_of_bag);
    const auto [low, high] = box_[best.feature];
    const double share = static_cast<double>(best.cell - low) / static_cast<double>(high - low);
    box_[best.feature] = {low, best.cell};
    grow(rows.first(below), out_of_bag.first(out_of_bag_below), volume * share, depth + 1);
    box_[best.feature] = {best.cell, high};
    grow(rows.subspan(below), out_of_bag.subspan(out_of_bag_below), volume * (1 - share),
         depth + 1);
    box_[best.feature] = {low, high};
  }

  void try_splits(Split& best, std::size_t feature, Rows rows, double sum) const {
    std::array<double, Feature::kMostCells> counts{};
    std::array<double, Feature::kMostCells> sums{};
    for (const std::size_t row : rows) {
      ++counts[features_[feature].of_row[row]];
      sums[features_[feature].of_row[row]] += results_[row];
    }
    const auto all = static_cast<double>(rows.size());
    double count_below = 0;
    double sum_below = 0;
    std::size_t last = 0;
    for (std::size_t cell = box_[feature].first; cell < box_[feature].second; ++cell) {
      if (counts[cell] == 0) continue;
      if (count_below > 0) {
        const double gap = (sum_below / count_below) - ((sum - sum_below) / (all - count_below));
        const double gain = gap * gap * count_below * (all - count_below) / all;
        if (gain > (best.gain * (1 + 1e-9)) + 1e-12) best = {feature, (last + cell + 1) / 2, gain};
      }
      count_below += counts[cell];
      sum_below += sums[cell];
      last = cell;
    }
  }

  void add_leaf(double value, Rows out_of_bag, double volume) {
    mean_ += value * volume;
    squares_ += value * value * volume;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      const auto [low, high] = box_[i];
      const double part = value * volume * static_cast<double>(features_[i].cells) /
                          static_cast<double>(high - low);
      marginals_[i][low] += part;
      marginals_[i][high] -= part;
    }
    for (const std::size_t row : out_of_bag) {
      totals_.predicted[row] += value;
      ++totals_.predictions[row];
    }
  }

  std::span<const Feature> features_;
  std::span<const double> results_;
  space::Random& random_;
  ForestTotals& totals_;
  std::vector<std::pair<std::size_t, std::size_t>> box_;  // The current node spans these cells.
  std::vector<std::vector<double>> marginals_;  // These are stored as changes from cell to cell.
  double mean_ = 0;
  double squares_ = 0;
};

// Scales the results to a mean of 0 and a range of 1, so that no square overflows or vanishes.
std::vector<double> standardized(std::span<const double> results) {
  const auto [low, high] = std::ranges::minmax(results);
  std::vector<double> scaled;
  for (const double result : results)
    scaled.push_back(low < high ? ((result / 2) - (low / 2)) / ((high / 2) - (low / 2)) : 0);
  const double mean =
      std::reduce(scaled.begin(), scaled.end()) / static_cast<double>(scaled.size());
  for (double& result : scaled) result -= mean;
  return scaled;
}

}  // namespace

Decomposition decompose(std::span<const Feature> features, std::span<const double> results) {
  if (features.empty() || results.empty()) return {};
  const std::vector<double> scaled = standardized(results);
  const std::vector<double> by_feature(features.size());
  const std::vector<double> by_row(results.size());
  ForestTotals totals{{by_feature, by_feature}, by_row, by_row};
  space::Random random(0);
  for (std::size_t tree = 0; tree < kTrees; ++tree) Tree(features, scaled, random, totals).fit();

  Decomposition& sums = totals.sums;
  const double gained = std::reduce(sums.gains.begin(), sums.gains.end());
  if (gained == 0) return sums;
  for (double& gain : sums.gains) gain /= gained;
  double error = 0;
  double variance = 0;
  for (std::size_t row = 0; row < scaled.size(); ++row) {
    const double miss =
        scaled[row] - (totals.predicted[row] / std::max(totals.predictions[row], 1.0));
    error += miss * miss;
    variance += scaled[row] * scaled[row];
  }
  sums.fit = std::max(1 - (error / variance), 0.0);
  return sums;
}

}  // namespace winnow::insight
