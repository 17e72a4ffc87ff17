// The metrics that a sweep optimizes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/names.h"

namespace winnow {

enum class Goal : std::uint8_t { kMin, kMax };
template <>
inline constexpr auto kNames<Goal> = std::to_array<std::string_view>({"min", "max"});

/// This says how a trial's reports of the metric become one number.
enum class Reduce : std::uint8_t { kLast, kBest, kMean };
template <>
inline constexpr auto kNames<Reduce> = std::to_array<std::string_view>({"last", "best", "mean"});

struct Objective {
  std::string metric;
  Goal goal = Goal::kMin;
  Reduce reduce = Reduce::kLast;
  std::optional<double> target{};

  /// Returns a number for which lower is better. The function is its own inverse.
  [[nodiscard]] double loss(double value) const { return goal == Goal::kMin ? value : -value; }
  [[nodiscard]] bool better(double a, double b) const { return loss(a) < loss(b); }
  bool operator==(const Objective&) const = default;
};

/// Returns whether there are targets, and these values, one for each objective, reach them all.
inline bool reaches_targets(std::span<const Objective> objectives, std::span<const double> values) {
  bool any = false;
  for (std::size_t i = 0; i < objectives.size() && i < values.size(); ++i) {
    const std::optional<double>& target = objectives[i].target;
    if (target && objectives[i].better(*target, values[i])) return false;
    any = any || target;
  }
  return any;
}

}  // namespace winnow
