// The metric that a sweep optimizes.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "base/names.h"

namespace winnow {

enum class Goal : std::uint8_t { kMin, kMax };
template <>
inline constexpr auto kNames<Goal> = std::to_array<std::string_view>({"min", "max"});

/// How a trial's reports of the metric become one number.
enum class Reduce : std::uint8_t { kLast, kBest, kMean };
template <>
inline constexpr auto kNames<Reduce> = std::to_array<std::string_view>({"last", "best", "mean"});

struct Objective {
  std::string metric;
  Goal goal = Goal::kMin;
  Reduce reduce = Reduce::kLast;
  std::optional<double> target{};

  [[nodiscard]] bool better(double a, double b) const { return goal == Goal::kMin ? a < b : a > b; }
  [[nodiscard]] bool is_reached_by(double value) const { return target && !better(*target, value); }
  bool operator==(const Objective&) const = default;
};

/// Folds a trial's reports of the objective, in order, into its value.
class Reduction {
 public:
  explicit Reduction(const Objective& objective) : objective_(&objective) {}

  void add(double value) { merge(1, value, value, std::isfinite(value) ? value : kNan); }
  /// Appends reports that came after ours.
  void add(const Reduction& later) {
    if (later.count_ > 0) merge(later.count_, later.last_, later.sum_, later.best_);
  }

  /// Nothing without a report. "best" passes over values that are not finite; the others do not.
  [[nodiscard]] std::optional<double> value() const {
    if (count_ == 0) return std::nullopt;
    if (objective_->reduce == Reduce::kMean) return sum_ / static_cast<double>(count_);
    return objective_->reduce == Reduce::kBest && !std::isnan(best_) ? best_ : last_;
  }

 private:
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

  void merge(std::int64_t count, double last, double sum, double best) {
    count_ += count;
    last_ = last;
    sum_ += sum;
    if (std::isnan(best_) || objective_->better(best, best_)) best_ = best;
  }

  const Objective* objective_;
  std::int64_t count_ = 0;
  double last_ = 0;
  double sum_ = 0;
  double best_ = kNan;
};

}  // namespace winnow
