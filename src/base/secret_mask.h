// Replaces known secrets by "***" in text that arrives in pieces.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {

class SecretMask {
 public:
  /// A shorter secret could be any word or number, and is not masked.
  static constexpr std::size_t kShortest = 8;

  explicit SecretMask(std::vector<std::string> secrets = {});

  [[nodiscard]] std::string apply(std::string text) const;
  /// Holds back an end that may be the start of a secret. The result is valid until the next call,
  /// and for as long as `piece` is.
  std::string_view feed(std::string_view piece);
  /// Returns what is held back.
  std::string finish();

 private:
  [[nodiscard]] std::size_t length_of_open_end(std::string_view text) const;

  std::vector<std::string> secrets_;  // The longest comes first, since it may hold another.
  std::string held_;
  std::string masked_;
};

}  // namespace winnow
