#include "space/random.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/digest.h"

namespace winnow::space {

Random::Random(std::int64_t seed, std::string_view name, std::int64_t index)
    : state_(Digest::of(fmt::format("{} {} {}", seed, index, name)).low) {}

std::uint64_t Random::bits() {
  state_ += 0x9E3779B97F4A7C15U;
  std::uint64_t mixed = state_;
  mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
  return mixed ^ (mixed >> 31U);
}

double Random::unit() {
  return static_cast<double>(bits() >> 11U) * 0x1p-53;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - unit()));
  return radius * std::cos(2 * std::numbers::pi * unit());
}

std::uint64_t Random::below(std::uint64_t bound) {
  const std::uint64_t uneven = -bound % bound;  // Rejecting 2^64 mod bound draws removes the bias.
  std::uint64_t draw = bits();
  while (draw < uneven) draw = bits();
  return draw % bound;
}

// A Feistel network permutes the numbers below a power of 4. Applying it again until the result is
// below `size` permutes those.
std::int64_t permuted(std::int64_t index, std::int64_t size, std::int64_t seed) {
  constexpr int kRounds = 8;
  const auto bound = static_cast<std::uint64_t>(size);
  const auto half = static_cast<unsigned>(std::bit_width(bound | 0x3FU) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  auto number = static_cast<std::uint64_t>(index);
  do {
    Random keys(static_cast<std::uint64_t>(seed));
    std::uint64_t left = number >> half;
    std::uint64_t right = number & mask;
    for (int round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (Random(keys.bits() ^ right).bits() & mask));
    }
    number = (left << half) | right;
  } while (number >= bound);
  return static_cast<std::int64_t>(number);
}

}  // namespace winnow::space
