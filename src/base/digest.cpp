#include "base/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <iterator>

namespace winnow {

Digest Digest::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::bytes() const {
  XXH128_canonical_t ordered;
  XXH128_canonicalFromHash(&ordered, {.low64 = low, .high64 = high});
  return {std::begin(ordered.digest), std::end(ordered.digest)};
}

std::string Digest::hex() const {
  return fmt::format("{:016x}{:016x}", high, low);
}

}  // namespace winnow
