// Ranks results by several losses at once.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace winnow {

using Losses = std::vector<double>;

/// Returns the positions of the results that no other dominates; then of those
/// that only they dominate, and so on, until there are `enough`. Each front is sorted by its
/// losses, and then by position. None may be NaN.
std::vector<std::vector<std::size_t>> pareto_fronts(std::span<const Losses> all,
                                                    std::size_t enough);

}  // namespace winnow
