// Parses the value of a Hydra override into a tree, without giving its functions a meaning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::config {

struct Term {
  enum class Kind : std::uint8_t { kBare, kQuoted, kList, kDict, kCall };

  Kind kind = Kind::kBare;
  std::string text{};  // For a call, this is the function's name.
  std::string key{};   // A dict's entry and a named argument have a key.
  std::vector<Term> parts{};
};

/// Returns the terms that commas separate. Throws InputError, without a place.
std::vector<Term> parse_terms(std::string_view text);

}  // namespace winnow::config
