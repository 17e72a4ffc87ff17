#include "search/sobol.h"

#include <algorithm>

#include "space/random.h"

namespace winnow::search {
namespace {

// Each leading bit is flipped or not by a hash of the bits before it. The other bits are random.
std::uint64_t scramble(std::uint64_t bits, std::uint64_t key) {
  constexpr unsigned kLeading = 32;
  std::uint64_t start = 1;
  std::uint64_t flips = 0;
  for (unsigned bit = 63; bit >= 64 - kLeading; --bit) {
    flips |= (space::Random(key ^ start).bits() & 1U) << bit;
    start = (start << 1U) | ((bits >> bit) & 1U);
  }
  return bits ^ flips ^ (space::Random(key ^ start).bits() >> kLeading);
}

}  // namespace

Sobol::Sobol(std::size_t dimensions, std::int64_t seed)
    : engine_(std::max<std::size_t>(dimensions, 1)), keys_(dimensions) {
  space::Random random(seed, "@sobol", 0);
  for (std::uint64_t& key : keys_) key = random.bits();
}

std::vector<double> Sobol::point(std::int64_t index) {
  // Boost leaves out the origin, without which the first 2^k points are not balanced.
  if (index > 0) engine_.seed(static_cast<std::uint64_t>(index - 1));
  std::vector<double> shares;
  shares.reserve(keys_.size());
  for (const std::uint64_t key : keys_) {
    shares.push_back(static_cast<double>(scramble(index > 0 ? engine_() : 0, key) >> 11U) *
                     0x1p-53);
  }
  return shares;
}

}  // namespace winnow::search
