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

#include "base/objective.h"

namespace winnow {

class Reduction {
 public:
  /// The objectives must outlive it.
  explicit Reduction(std::span<const Objective> objectives);

  /// Passes over other metrics.
  void add(std::string_view metric, double step, double value);

  void forget(std::string_view metric);

  /// Nothing without a report. "best" passes over values that are not finite; the others do not.
  [[nodiscard]] std::optional<double> value(std::size_t objective) const;
  [[nodiscard]] std::vector<std::optional<double>> values() const;
  /// As they would be if the reports of `later` had come after ours.
  [[nodiscard]] std::vector<std::optional<double>> values_with(const Reduction& later) const;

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
  };

  void choose(Report best);

  std::span<const Objective> objectives_;
  std::vector<Series> series_;
  std::vector<std::deque<Report>> recent_;  // of each objective that follows the first one's best
};

}  // namespace winnow
