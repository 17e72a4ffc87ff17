// A 128-bit fingerprint (XXH3), the same on every machine and in every release.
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
  /// 16 bytes, most significant first.
  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] std::string hex() const;

  auto operator<=>(const Digest&) const = default;
};

}  // namespace winnow
