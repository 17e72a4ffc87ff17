// This looks for the untried point with the highest expected improvement. It scores draws from the
// whole space and from around the best results. It then improves the most promising ones, by
// gradient along numbers and by single changes among categories and levels. It keeps away from
// what has been tried or is running, and from places where the two nearest results are failures.
#pragma once

#include <optional>
#include <span>

#include "search/expected_improvement.h"
#include "search/gaussian_process.h"
#include "search/history.h"
#include "search/lbfgs.h"

namespace winnow::search {

struct AcquisitionInputs {
  std::span<const GaussianProcess> processes;  // There is one for each objective.
  const ExpectedImprovement& improvement;
  std::span<const Observation* const> known;
  std::span<const Observation* const>
      centres;  // Nearby draws surround these, the first most of all.
  /// Each gives the logarithm of a factor on a row's expected improvement.
  std::span<const Differentiable> factors;
  double least_distance = 0;  // No suggestion is this close to a result.
};

struct Scored {
  Coordinates point;
  double log_improvement = 0;
  double score = 0;  // This includes the factors.
};

std::optional<Scored> maximize_acquisition(const AcquisitionInputs& inputs, const History& history,
                                           space::Random& random);

}  // namespace winnow::search
