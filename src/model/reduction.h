// Folds a trial's reports, in order, into the values of its objectives. Its memory is bounded.
//
// If the first objective takes its best value, each other one takes its last report up to that
// step, or failing that its earliest.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/objective.h"
#include "model/records.h"

namespace winnow {

class Reduction {
 public:
  /// The objectives must outlive it.
  explicit Reduction(std::span<const Objective> objectives);

  /// Ignores a metric that is not an objective.
  void add(std::string_view metric, double step, double value);

  void forget(std::string_view metric);

  /// Returns nothing without a report. "best" skips values that are not finite; the other rules
  /// skip them only before the first finite one.
  [[nodiscard]] std::optional<double> value(std::size_t objective) const;
  [[nodiscard]] std::vector<std::optional<double>> values() const;
  [[nodiscard]] bool has_finite(std::size_t objective) const {
    return series_[objective].has_finite;
  }
  /// Returns what this would be if the reports of `later` had come after its own. The result takes
  /// no more reports.
  [[nodiscard]] Reduction then(const Reduction& later) const;

 private:
  struct Report {
    double step = 0;
    double value = 0;
  };
  struct Series {
    std::int64_t count = 0;
    double last = 0;
    double sum = 0;
    std::optional<Report> chosen;
    bool has_finite = false;
  };

  void choose(Report best);

  std::span<const Objective> objectives_;
  std::vector<Series> series_;
  /// Each objective that is taken at the first one's best step keeps its recent reports here.
  std::vector<std::deque<Report>> recent_;
};

/// Folds stored points attempt by attempt, since the steps of attempts may overlap.
Reduction reduce_attempts(std::span<const Objective> objectives,
                          std::span<const MetricPoint> points);

}  // namespace winnow
