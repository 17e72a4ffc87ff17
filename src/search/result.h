// What a search is told of a configuration.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "model/line_kind.h"
#include "model/pareto.h"

namespace winnow::search {

struct CurvePoint {
  double step = 0;  // Steps count from above 0 here, whatever the script calls them.
  Losses losses;    // A loss is infinite if it has diverged, and NaN if it is yet to be reported.
};

/// Each point that a curve keeps lies at least this many times as far as the one before.
inline constexpr double kCurveSpacing = 1.3;

/// This is a thinned learning curve. Its steps ascend, and its last point is the furthest.
struct LearningCurve {
  std::vector<CurvePoint> points{};
  LineKind kind = LineKind::kFallback;  // Curves of different kinds do not compare.
  bool states_steps = true;             // If not, its reports were only counted.

  [[nodiscard]] double last_step() const { return points.empty() ? 0 : points.back().step; }
};

struct Result {
  /// Those that have a result come first, from the best to the worst.
  enum class Kind : std::uint8_t { kCompleted, kPruned, kFailed, kPending, kUnknown };

  Kind kind = Kind::kPending;
  Losses losses{};  // A completed or pruned one has a loss for each objective.
  double step = 0;  // A pruned one stopped at this step.
  LearningCurve curve{};
  /// A step takes this long. Without a curve, the whole trial is one step.
  std::optional<Seconds> pace{};
  /// A completed one has these; see space::Requirement::excesses.
  std::vector<double> excesses{};
  bool meets_requirement = true;
  std::vector<TrialId> paused{};  // These trials have been stopped early, and can go on.

  [[nodiscard]] bool is_finished() const { return kind <= Kind::kFailed; }
  [[nodiscard]] bool can_rank() const { return kind == Kind::kCompleted && meets_requirement; }
};

}  // namespace winnow::search
