// Compares sixteen bytes of a line with a character at once.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace winnow::metrics {

using Block = char __attribute__((vector_size(16)));

/// A whole block's bytes must be there to read.
inline Block load_block(const char& first) {
  Block block;
  std::memcpy(&block, &first, sizeof block);
  return block;
}

/// Calls `visit` with the offset of each byte at which a comparison of blocks held, in order.
template <class Visit>
void for_each_hit(Block hits, Visit visit) {
  static_assert(std::endian::native == std::endian::little);
  std::size_t base = 0;
  for (std::uint64_t half : std::bit_cast<std::array<std::uint64_t, 2>>(hits)) {
    for (half &= 0x0101010101010101U; half != 0; half &= half - 1)
      visit(base + static_cast<std::size_t>(std::countr_zero(half) / 8));
    base += sizeof half;
  }
}

}  // namespace winnow::metrics
