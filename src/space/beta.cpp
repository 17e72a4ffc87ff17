#include "space/beta.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/math/special_functions/beta.hpp>
#include <cstdint>

#include "base/error.h"

namespace winnow::space {

Beta::Beta(double alpha, double beta) : alpha_(alpha), beta_(beta) {
  if (std::min(alpha, beta) < 1e-3 || std::max(alpha, beta) > 1e6)
    throw InputError("a beta distribution's two shapes must be from 0.001 to a million");
}

double Beta::cdf(double value) const {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return boost::math::ibeta(alpha_, beta_, std::clamp(value, 0.0, 1.0), InDoubles());
}

// Bisects the floats themselves. That always converges, whereas Boost's own inverse may not.
double Beta::quantile(double share) const {
  std::uint64_t low = 0;
  auto high = std::bit_cast<std::uint64_t>(1.0);
  while (low < high) {
    const std::uint64_t middle = (low + high) / 2;
    if (cdf(std::bit_cast<double>(middle)) < share) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::bit_cast<double>(low);
}

std::string Beta::signature() const {
  return fmt::format(" beta {} {}", alpha_, beta_);
}

}  // namespace winnow::space
