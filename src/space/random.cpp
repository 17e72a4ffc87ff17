#include "space/random.h"

#include <fmt/core.h>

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

std::uint64_t Random::below(std::uint64_t bound) {
  const std::uint64_t uneven = -bound % bound;  // 2^64 mod bound: draws that would favour the low
  std::uint64_t draw = bits();
  while (draw < uneven) draw = bits();
  return draw % bound;
}

}  // namespace winnow::space
