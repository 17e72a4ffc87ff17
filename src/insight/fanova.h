// Functional ANOVA (Hutter, Hoos and Leyton-Brown 2014) fits a random forest, and takes from each
// tree the share of its variance that one input explains when all others are averaged out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace winnow::insight {

/// A feature is one input, cut into cells that are equally likely.
struct Feature {
  static constexpr std::size_t kMostCells = 64;

  std::size_t cells = 1;
  std::vector<std::uint8_t> of_row;
};

struct Decomposition {
  std::vector<double> main_effects;  // Each feature alone explains this share of the variance.
  std::vector<double> gains;  // Each has this share of all splits' gain, interactions included.
  double fit = 0;             // This is R squared on the out-of-bag rows.
};

/// The same rows always give the same result.
Decomposition decompose(std::span<const Feature> features, std::span<const double> results);

}  // namespace winnow::insight
