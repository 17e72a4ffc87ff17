// Visits a variant with one lambda per alternative.
#pragma once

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

}  // namespace winnow
