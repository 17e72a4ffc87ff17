#include "schedule/scaling.h"

#include <algorithm>
#include <cmath>

namespace winnow::schedule {

std::int64_t scale(const ScalingLimits& limits, const Supply& supply, bool work_remains,
                   Demand& demand) {
  constexpr double kRoundingError = 1e-9;
  // Each worker takes its share of a node. That is exact for one shape. For a mix it is an
  // estimate, which is made again whenever a node arrives.
  double needed = 0;
  for (std::size_t shape = 0; shape < demand.size(); ++shape) {
    if (supply.room[shape] > 0) needed += demand[shape] / static_cast<double>(supply.room[shape]);
  }
  const std::int64_t coming = supply.pending + supply.starting;
  const std::int64_t headroom = std::min(
      {supply.may_request, limits.max_pending - supply.pending, limits.max_nodes - supply.held});
  const auto most = static_cast<double>(coming + std::max<std::int64_t>(headroom, 0));
  const auto kept = static_cast<double>(work_remains ? limits.min_nodes - supply.ready : 0);
  const double wanted = std::clamp(std::max(std::ceil(needed - kRoundingError), kept), 0.0, most);

  const double unmet = wanted + kRoundingError < needed ? 1 - (wanted / needed) : 0;
  for (std::size_t shape = 0; shape < demand.size(); ++shape) {
    if (supply.room[shape] > 0) demand[shape] *= unmet;
  }
  return static_cast<std::int64_t>(wanted) - coming;
}

Seconds release_time(const ScalingLimits& limits, std::int64_t ready, Seconds idle_since,
                     bool work_remains) {
  if (!work_remains) return idle_since;
  return ready > limits.min_nodes ? idle_since + limits.idle_timeout : kNever;
}

Seconds back_off(std::int64_t failures, Seconds longest) {
  return std::min(std::exp2(static_cast<double>(failures - 1)), longest);
}

}  // namespace winnow::schedule
