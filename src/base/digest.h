// A digest is a 128-bit hash (XXH3) that is the same on every machine and in every release.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace winnow {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Digest of(std::string_view bytes);
  /// Returns 16 bytes, most significant first.
  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] std::string hex() const;

  auto operator<=>(const Digest&) const = default;
};

}  // namespace winnow
