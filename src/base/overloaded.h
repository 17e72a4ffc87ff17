// Visits a variant with one lambda per alternative.
#pragma once

#include <optional>
#include <utility>
#include <variant>

namespace winnow {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <class Variant, class... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  return std::visit(Overloaded<Cases...>{std::move(cases)...}, std::forward<Variant>(variant));
}

/// Moves a variant's value into a variant of another type. Returns nothing if that has no such
/// alternative.
template <class To, class... Alternatives>
std::optional<To> variant_cast(std::variant<Alternatives...> from) {
  return match(from, []<class Held>(Held& held) -> std::optional<To> {
    if constexpr (std::is_constructible_v<To, std::in_place_type_t<Held>, Held>) {
      return To(std::move(held));
    } else {
      return std::nullopt;
    }
  });
}

}  // namespace winnow
