// This is a Sobol sequence with Owen's nested scrambling. Any point can be computed directly.
#pragma once

#include <boost/random/sobol.hpp>
#include <cstdint>
#include <vector>

namespace winnow::search {

class Sobol {
 public:
  /// Supports up to 3,667 dimensions.
  Sobol(std::size_t dimensions, std::int64_t seed);

  /// Each coordinate is in [0, 1).
  std::vector<double> point(std::int64_t index);

 private:
  boost::random::sobol engine_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace winnow::search
