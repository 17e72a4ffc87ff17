#include "search/flat_start.h"

#include <algorithm>
#include <ranges>

namespace winnow::search {
namespace {

constexpr std::size_t kMostCompared = 100;
// A stretch is flat if its losses differ by less than this share of what the final ones do.
constexpr double kFlatness = 0.05;

// Diverged trials are far worse than the rest, so this leaves out the worse half.
double lead_of_the_best(std::vector<double> losses) {
  std::ranges::sort(losses);
  return losses[losses.size() / 2] - losses[0];
}

}  // namespace

double find_flat_start(const History& history, const TrialCosts& costs) {
  std::vector<double> finals;
  std::vector<std::pair<std::span<const CurvePoint>, double>> curves;
  for (const Observation& one : std::views::reverse(history.all())) {
    const bool is_completed = one.result.kind == Result::Kind::kCompleted;
    if (history.curve_of(one).empty() ||
        (is_completed ? finals.size() : curves.size()) >= kMostCompared)
      continue;
    if (is_completed) finals.push_back(one.result.losses[0]);
    curves.emplace_back(history.curve_of(one), costs.length(one.point));
  }
  if (finals.size() < 2) return 0;
  const double least_lead = kFlatness * lead_of_the_best(finals);
  double flat = 0;
  for (const double share : {0.05, 0.1, 0.2, 0.4}) {
    std::vector<double> losses;
    for (const auto& [curve, length] : curves) {
      const auto past = std::ranges::upper_bound(curve, share * length, {}, &CurvePoint::step);
      if (past != curve.begin() && (past - 1)->step > flat * length)
        losses.push_back((past - 1)->losses[0]);
    }
    if (losses.size() < 2) continue;
    if (!(lead_of_the_best(losses) < least_lead)) break;
    flat = share;
  }
  return flat;
}

}  // namespace winnow::search
