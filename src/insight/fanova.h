// Functional ANOVA (Hutter, Hoos and Leyton-Brown 2014): fits a random forest, and takes from each
// tree the share of its variance that one input explains when all others are averaged out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace winnow::insight {

/// One input, cut into cells that are equally likely.
struct Feature {
  static constexpr std::size_t kMostCells = 64;

  std::size_t cells = 1;
  std::vector<std::uint8_t> of_row;
};

struct Decomposition {
  std::vector<double> main_effects;  // by feature, as shares of the variance
  std::vector<double> gains;         // its share of what all splits gained, interactions included
  double fit = 0;                    // R squared, on the rows that each tree was not fitted to
};

/// The same rows always give the same result.
Decomposition decompose(std::span<const Feature> features, std::span<const double> results);

}  // namespace winnow::insight
