// What the user knew before the search began: a baseline, and the results of earlier sweeps.
//
// Earlier sweeps choose the first few points. After that, both weigh the expected improvement
// (Hvarfner et al. 2022), the less the more results there are, and not at all once those speak
// against them.
#pragma once

#include <optional>
#include <vector>

#include "search/gaussian_process.h"
#include "search/history.h"
#include "search/lbfgs.h"
#include "search/settings.h"

namespace winnow::search {

class Prior {
 public:
  Prior(const Settings& settings, const Encoder& encoder);

  /// Returns a point to start with, or nothing if this is a plain sampler's turn.
  std::optional<Coordinates> suggest(const History& history, space::Random& random) const;

  /// `forecast` gives the final loss that is expected of a result, and `evidence` is how many full
  /// trainings the results are worth. The factors refer to this prior.
  using Forecast = std::function<double(const Observation&)>;
  [[nodiscard]] std::vector<Differentiable> factors(std::span<const Observation* const> results,
                                                    const Forecast& forecast,
                                                    double evidence) const;

 private:
  struct Earlier {
    GaussianProcess process;
    std::vector<Coordinates> best;  // These lie apart from each other.
  };

  void learn(const EarlierSweep& sweep, const Encoder& encoder);
  [[nodiscard]] double log_near_baseline(const Eigen::VectorXd& row,
                                         Eigen::VectorXd& gradient) const;

  const std::vector<Axis>& axes_;
  std::optional<Coordinates> baseline_;
  Digest baseline_key_;
  std::vector<Earlier> earlier_;
  std::size_t given_ = 0;  // This many configurations run before any that is suggested.
};

}  // namespace winnow::search
