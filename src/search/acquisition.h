// Looks for the untried point with the highest expected improvement: among draws from the whole
// space and from around the best results, then uphill from the most promising, by gradient along
// numbers and by single changes among categories and levels. It keeps a distance from running
// trials, and out of places where the two nearest results are failures.
#pragma once

#include <optional>
#include <span>

#include "search/expected_improvement.h"
#include "search/gaussian_process.h"
#include "search/history.h"

namespace winnow::search {

struct AcquisitionInputs {
  std::span<const GaussianProcess> processes;  // one for each objective
  const ExpectedImprovement& improvement;
  std::span<const Observation* const> known;  // those with a result, best first; then the pending
  std::size_t centres = 0;                    // how many of the first to look around
};

struct Scored {
  Coordinates point;
  double score = 0;  // the logarithm of its expected improvement
};

std::optional<Scored> maximize_acquisition(const AcquisitionInputs& inputs, const History& history,
                                           space::Random& random);

}  // namespace winnow::search
