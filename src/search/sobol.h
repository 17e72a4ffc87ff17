// A Sobol sequence with Owen's nested scrambling, from which any point can be had directly.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace winnow::search {

class Sobol {
 public:
  /// Up to 3,667 dimensions.
  Sobol(std::size_t dimensions, std::int64_t seed);
  ~Sobol();
  Sobol(const Sobol&) = delete;
  Sobol& operator=(const Sobol&) = delete;

  /// Each coordinate is in [0, 1).
  std::vector<double> point(std::int64_t index);

 private:
  struct Engine;

  std::unique_ptr<Engine> engine_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace winnow::search
