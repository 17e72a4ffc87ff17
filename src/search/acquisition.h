// This looks for the untried point with the highest expected improvement. It scores draws from the
// whole space and from around the best results. It then improves the most promising ones, by
// gradient along numbers and by single changes among categories and levels. It keeps away from
// running trials, and from places where the two nearest results are failures.
#pragma once

#include <optional>
#include <span>

#include "search/expected_improvement.h"
#include "search/gaussian_process.h"
#include "search/history.h"

namespace winnow::search {

struct AcquisitionInputs {
  std::span<const GaussianProcess> processes;  // There is one for each objective.
  const ExpectedImprovement& improvement;
  /// The results come first, from best to worst, and the pending trials follow.
  std::span<const Observation* const> known;
  std::size_t centres = 0;  // Nearby draws surround this many of the best.
};

struct Scored {
  Coordinates point;
  double score = 0;  // This is the logarithm of the point's expected improvement.
};

std::optional<Scored> maximize_acquisition(const AcquisitionInputs& inputs, const History& history,
                                           space::Random& random);

}  // namespace winnow::search
