#include "model/pareto.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace winnow {

std::vector<std::vector<std::size_t>> pareto_fronts(std::span<const Losses> all,
                                                    std::size_t enough) {
  std::vector<std::size_t> left(all.size());
  std::iota(left.begin(), left.end(), 0);
  // In this order, no result can be dominated by a later one.
  std::ranges::stable_sort(left, [&](std::size_t a, std::size_t b) { return all[a] < all[b]; });
  std::vector<std::vector<std::size_t>> fronts;
  for (std::size_t taken = 0; taken < enough && !left.empty(); taken += fronts.back().size()) {
    std::vector<std::size_t>& front = fronts.emplace_back();
    std::vector<std::size_t> beaten;
    for (const std::size_t one : left) {
      const auto beats = [&](std::size_t other) {
        return std::ranges::equal(all[other], all[one], std::less_equal()) &&
               all[other] != all[one];
      };
      // With two losses, the last of the front is the lowest in the second.
      const auto end = all[one].size() <= 2 && !front.empty() ? front.rbegin() + 1 : front.rend();
      (std::any_of(front.rbegin(), end, beats) ? beaten : front).push_back(one);
    }
    left = std::move(beaten);
  }
  return fronts;
}

}  // namespace winnow
