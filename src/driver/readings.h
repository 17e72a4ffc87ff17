// What one attempt has reported: its objective so far, each metric's latest value, and the points
// that are yet to be stored. Its memory does not grow with the length of a series.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/reduction.h"
#include "model/trial_store.h"
#include "protocol/messages.h"

namespace winnow::driver {

class Readings {
 public:
  static constexpr std::size_t kMostNames = 1000;
  static constexpr std::int64_t kMostPoints = 100'000;  // One attempt stores this many of a metric.

  /// The objectives must outlive this.
  Readings(AttemptId attempt, std::span<const Objective> objectives, EarlierReports earlier);

  /// Returns false for a reading of a lower kind than its metric has had, which must not be added.
  [[nodiscard]] bool accepts(const protocol::Reading& reading) const;
  /// Drops the reading and returns false if it has one name too many.
  bool add(const protocol::Reading& reading);
  /// Call this once the attempt has ended. Only now does scraped output replace what earlier
  /// attempts reported, since a tagged report could have discarded it.
  void close();
  /// Appends what is new since the last call.
  void drain(std::vector<Change>& changes, Seconds now);

  /// Reduces this attempt and what it has not replaced of earlier ones.
  [[nodiscard]] std::vector<std::optional<double>> objectives() const;
  /// Returns whether this attempt has reported a finite value of the first objective.
  [[nodiscard]] bool has_been_finite() const;
  [[nodiscard]] bool lacks_an_objective() const;
  [[nodiscard]] bool is_objective(const std::string& name) const;
  /// Returns null unless this attempt has reported the metric.
  [[nodiscard]] const MetricPoint* last(const std::string& name) const;
  /// Returns the objectives' points that this attempt has not replaced.
  [[nodiscard]] const std::vector<MetricPoint>& earlier_points() const { return earlier_points_; }
  /// Returns the highest step that this attempt has stated.
  [[nodiscard]] std::optional<double> furthest_step() const { return furthest_step_; }
  /// Returns whether the first objective began with the same value as in the last attempt, where
  /// it then moved on.
  [[nodiscard]] bool repeats_the_start() const;
  /// Returns whether the first objective has had one report, at the step where earlier attempts
  /// began, and with another value than theirs.
  [[nodiscard]] bool begins_anew_differently() const;
  /// Returns each metric's last value, also if only an earlier attempt reported it.
  [[nodiscard]] Table latest() const;
  /// Returns whether the first objective has had a better value than in any earlier attempt.
  [[nodiscard]] bool has_improved() const;
  [[nodiscard]] std::vector<std::string> names() const;
  /// Returns whether an earlier attempt had points of an objective.
  [[nodiscard]] bool follows_reports() const { return follows_reports_; }
  /// Counts the readings that `add` has dropped.
  [[nodiscard]] std::int64_t dropped() const { return dropped_; }

 private:
  struct Series {
    std::size_t position = 0;  // This is its place in `latest_`.
    double first_value = 0;
    MetricPoint last;
    MetricPoint lowest;
    MetricPoint highest;
    std::int64_t stride = 1;
    std::int64_t stored = 0;   // It may overstate them by a few.
    std::int64_t drained = 0;  // This was the last ordinal at the last drain.
    std::optional<double> replaced_from;
    std::optional<double> least_step;  // Scraped output stated no lower one.
    bool counted = false;              // Scraped output gave a value without a step.
  };

  Series* series_of(const std::string& name);
  void withdraw(Series& series);
  void withdraw_earlier(const std::string& name);
  void replace_earlier(Series& series, double step, bool of_all);
  void thin(Series& series, std::vector<Change>& thinnings) const;

  AttemptId attempt_;
  std::span<const Objective> objectives_;
  Reduction reduction_;
  std::vector<MetricPoint> earlier_points_;  // These are of the objectives.
  Reduction earlier_;
  std::map<std::string, LineKind> earlier_kinds_;
  Table earlier_latest_;
  std::optional<MetricPoint> earlier_first_;  // This is of the first objective.
  std::optional<double> earlier_start_;
  std::optional<double> earlier_least_loss_;
  std::optional<double> furthest_step_;
  Table latest_;
  std::map<std::string, Series> series_;
  std::optional<double> replaced_from_;
  std::vector<Change> replacements_;
  std::vector<MetricPoint> points_;
  std::int64_t dropped_ = 0;
  bool follows_reports_;
  bool changed_ = false;
};

}  // namespace winnow::driver
