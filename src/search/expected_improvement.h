// This computes the logarithm of the expected improvement (Ament et al. 2023), which keeps a slope
// where the improvement itself is too small for a float. With several objectives the improvement is
// in hypervolume: a sum, over boxes that tile what no result dominates, of a product over
// objectives. If those boxes would be too many, a few that touch the front at random stand in.
#pragma once

#include <span>
#include <vector>

#include "model/pareto.h"
#include "space/random.h"

namespace winnow::search {

class ExpectedImprovement {
 public:
  /// This is a normally distributed loss, with the derivatives of `log_expected` by its parameters.
  struct NormalLoss {
    double mean = 0;
    double deviation = 1;
    double by_mean = 0;
    double by_deviation = 0;
  };

  /// The improvement is over these results, of which there must be at least one. With several
  /// objectives, it counts only up to a margin past their worst losses, or past `furthest`.
  ExpectedImprovement(std::span<const Losses> results, space::Random& random,
                      const Losses& furthest = {});

  /// Takes a loss for each objective, and sets its derivatives.
  double log_expected(std::span<NormalLoss> losses) const;

 private:
  struct Interval {
    double low;
    double high;
  };
  using Tile = std::vector<Interval>;

  void add_random_tile(const std::vector<const Losses*>& front, const Losses& ideal,
                       space::Random& random);
  void add_exact_tiles(std::vector<const Losses*> front, const Losses& worst, Tile& tile);

  std::vector<Tile> tiles_;
};

}  // namespace winnow::search
