// KeyFilter can usually tell that a key is new without asking the database. It is a 1 MiB Bloom
// filter with both bits of a key in one word. At a million keys, 1 new key in 20 seems known.
#pragma once

#include <cstdint>
#include <vector>

#include "base/digest.h"

namespace winnow::store {

class KeyFilter {
 public:
  void add(const Digest& key) { words_[key.high % kWords] |= bits_of(key); }
  [[nodiscard]] bool may_have(const Digest& key) const {
    return (words_[key.high % kWords] & bits_of(key)) == bits_of(key);
  }

 private:
  static constexpr std::size_t kWords = std::size_t{1} << 17U;

  static std::uint64_t bits_of(const Digest& key) {
    return (std::uint64_t{1} << (key.low % 64)) | (std::uint64_t{1} << (key.low / 64 % 64));
  }

  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>(kWords);
};

}  // namespace winnow::store
