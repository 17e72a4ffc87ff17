#include "base/amount.h"

#include <fmt/core.h>

#include <cmath>

namespace winnow {

Amount Amount::at_most(double value) {
  // 0.29 * 10000 is 2899.9999999999995, so the product cannot simply be truncated.
  const Amount nearest{std::llround(value * kScale)};
  return nearest.real() > value ? Amount{nearest.units - 1} : nearest;
}

std::string Amount::text() const {
  return fmt::format("{}", real());
}

}  // namespace winnow
