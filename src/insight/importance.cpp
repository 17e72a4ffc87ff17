#include "insight/importance.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "insight/fanova.h"
#include "space/random.h"

namespace winnow::insight {
namespace {

using Column = std::vector<const Value*>;  // A cell is null where the parameter is absent.

// A few diverged trials would otherwise account for all the variance.
std::vector<double> without_far_outliers(std::span<const DataPoint> results) {
  std::vector<double> values;
  for (const DataPoint& result : results) values.push_back(result.value);
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const double low = sorted[sorted.size() / 10];
  const double high = sorted[sorted.size() - 1 - (sorted.size() / 10)];
  if (low == high) return values;
  for (double& value : values)
    value = std::clamp(value, low - (3 * (high - low)), high + (3 * (high - low)));
  return values;
}

// Returns a sort key for each row that has a value. Text is ordered by its mean result.
std::vector<double> positions_of(const Column& column, std::span<const double> values,
                                 bool& is_numeric) {
  is_numeric = std::ranges::all_of(column, [](const Value* value) {
    return value == nullptr || std::isfinite(value->number().value_or(NAN));
  });
  std::vector<double> positions(column.size(), NAN);
  std::map<std::string, std::vector<std::size_t>> rows_of;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column[row] == nullptr) continue;
    if (is_numeric) {
      positions[row] = column[row]->number().value_or(0);
    } else {
      rows_of[canonical(*column[row])].push_back(row);
    }
  }
  std::multimap<double, const std::vector<std::size_t>*> by_mean;
  for (const auto& [text, rows] : rows_of) {
    double mean = 0;
    for (const std::size_t row : rows) mean += values[row] / static_cast<double>(rows.size());
    // An order fitted to one result for each value would explain anything.
    by_mean.emplace(rows_of.size() * 3 > column.size() ? 0 : mean, &rows);
  }
  for (double rank = 0; const auto& [mean, rows] : by_mean) {
    for (const std::size_t row : *rows) positions[row] = rank;
    ++rank;
  }
  return positions;
}

std::optional<Feature> make_feature(const ParameterInfo& parameter, const Column& column,
                                    std::span<const double> values, space::Random& random) {
  bool is_numeric = false;
  const std::vector<double> positions = positions_of(column, values, is_numeric);
  std::vector<double> present;
  std::ranges::copy_if(positions, std::back_inserter(present),
                       [](double x) { return !std::isnan(x); });
  std::vector<double> levels = present;
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());
  if (levels.size() < 2) return std::nullopt;

  // Distances count in a range, where a search may have crowded its trials into one corner.
  const bool by_distance = is_numeric && parameter.is_range &&
                           levels.size() * 2 > std::min(present.size(), 2 * Feature::kMostCells);
  const bool log = parameter.log && levels[0] > 0;
  const auto scaled = [&](double x) { return log ? std::log(x) : x / 2; };
  Feature feature{by_distance ? Feature::kMostCells : std::min(levels.size(), Feature::kMostCells),
                  {}};
  for (double position : positions) {
    // If absence were a value of its own, it would take the credit from the condition's parameter.
    if (std::isnan(position)) position = present[random.below(present.size())];
    const auto rank =
        static_cast<double>(std::ranges::lower_bound(levels, position) - levels.begin());
    const double width = scaled(levels.back()) - scaled(levels[0]);
    const double share = by_distance && width > 0
                             ? (scaled(position) - scaled(levels[0])) / width
                             : (rank + 0.5) / static_cast<double>(levels.size());
    const auto cells = static_cast<double>(feature.cells);
    feature.of_row.push_back(static_cast<std::uint8_t>(std::min(share * cells, cells - 1)));
  }
  return feature;
}

}  // namespace

Importance measure_importance(std::span<const ParameterInfo> parameters,
                              std::span<const DataPoint> results) {
  Importance importance{.shares = {}, .results = results.size()};
  if (results.size() < kFewestResults) return importance;
  const std::vector<double> values = without_far_outliers(results);
  space::Random random(0);
  std::vector<Feature> features;
  for (const ParameterInfo& parameter : parameters) {
    if (parameter.is_derived) continue;
    Column column;
    for (const DataPoint& result : results) column.push_back(find(result.params, parameter.name));
    auto feature = make_feature(parameter, column, values, random);
    if (!feature) continue;
    features.push_back(std::move(*feature));
    importance.shares.push_back({parameter.name});
  }
  const Decomposition parts = decompose(features, values);
  for (std::size_t i = 0; i < features.size(); ++i) {
    importance.shares[i].main_effect = parts.main_effects[i];
    importance.shares[i].total_effect = parts.gains[i];
  }
  std::ranges::stable_sort(importance.shares, std::greater(), &Importance::Share::main_effect);
  importance.fit = parts.fit;
  return importance;
}

}  // namespace winnow::insight
