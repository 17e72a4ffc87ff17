// Random is a seeded generator (SplitMix64) with its own distributions. The standard library's
// distributions differ between vendors; these give a sweep the same configurations everywhere.
#pragma once

#include <cstdint>
#include <string_view>

namespace winnow::space {

class Random {
 public:
  explicit Random(std::uint64_t state) : state_(state) {}
  /// Each combination of the arguments gives an independent stream.
  Random(std::int64_t seed, std::string_view name, std::int64_t index);

  std::uint64_t bits();
  /// Returns a uniform draw from [0, 1).
  double unit();
  /// Returns a normal draw with mean 0 and deviation 1.
  double normal();
  /// Returns an unbiased uniform draw from [0, bound). Requires bound > 0.
  std::uint64_t below(std::uint64_t bound);

 private:
  std::uint64_t state_;
};

/// Returns entry `index` of a seeded permutation of 0 to `size` - 1, without storing the rest.
std::int64_t permuted(std::int64_t index, std::int64_t size, std::int64_t seed);

}  // namespace winnow::space
