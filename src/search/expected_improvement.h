// The logarithm of the expected improvement (Ament et al. 2023), which keeps a slope where the
// improvement itself is too small for a float. With several objectives it is that of the
// hypervolume: a sum, over boxes that tile what no result dominates, of a product over objectives.
// Where those would be too many, it is over some boxes that touch the front in random directions.
#pragma once

#include <span>
#include <vector>

#include "model/pareto.h"
#include "space/random.h"

namespace winnow::search {

class ExpectedImprovement {
 public:
  /// A loss that is normally distributed, and how the result changes with it.
  struct NormalLoss {
    double mean = 0;
    double deviation = 1;
    double by_mean = 0;
    double by_deviation = 0;
  };

  /// Over these results, of which there is at least one.
  ExpectedImprovement(std::span<const Losses> results, space::Random& random);

  /// Takes one for each objective, and sets their slopes.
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
