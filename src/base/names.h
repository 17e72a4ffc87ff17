// Maps an enumeration's values to the words that stand for them in files, views and JSON.
// Specialize kNames with one word per value, in order.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace winnow {

template <class Enum>
inline constexpr std::array<std::string_view, 0> kNames;

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < kNames<Enum>.size(); ++i) {
    if (kNames<Enum>[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace winnow
