// A seeded generator (SplitMix64) and the distributions on it. The standard library's
// distributions differ between vendors; these give a sweep the same configurations everywhere.
#pragma once

#include <cstdint>
#include <string_view>

namespace winnow::space {

class Random {
 public:
  explicit Random(std::uint64_t state) : state_(state) {}
  /// One of a family of independent streams.
  Random(std::int64_t seed, std::string_view name, std::int64_t index);

  std::uint64_t bits();
  /// Uniform in [0, 1).
  double unit();
  /// Normal, with mean 0 and deviation 1.
  double normal();
  /// Uniform in [0, bound), without bias. Needs bound > 0.
  std::uint64_t below(std::uint64_t bound);

 private:
  std::uint64_t state_;
};

/// Entry `index` of a seeded permutation of 0 to `size` - 1, none of which is stored.
std::int64_t permuted(std::int64_t index, std::int64_t size, std::int64_t seed);

}  // namespace winnow::space
