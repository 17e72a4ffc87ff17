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
  static constexpr std::int64_t kMostPoints = 100'000;  // stored for one metric of one attempt

  /// The objectives must outlive this.
  Readings(AttemptId attempt, std::span<const Objective> objectives, EarlierReports earlier);

  /// False for a reading of a lower kind than its metric has had, which must not be added.
  [[nodiscard]] bool accepts(const protocol::Reading& reading) const;
  /// False, and it is dropped, if it has one name too many.
  bool add(const protocol::Reading& reading);
  /// Once the attempt has ended. Only now does ordinary output replace what earlier attempts
  /// reported, since a tagged report could have discarded it.
  void close();
  /// Appends what is new since the last call.
  void drain(std::vector<Change>& changes, Seconds now);

  /// Over this attempt and what it has not replaced of earlier ones.
  [[nodiscard]] std::vector<std::optional<double>> objectives() const;
  /// Whether this attempt has reported a finite value of the first one.
  [[nodiscard]] bool has_been_finite() const;
  /// Whether this attempt has yet to report one of them.
  [[nodiscard]] bool lacks_an_objective() const;
  [[nodiscard]] bool is_objective(const std::string& name) const;
  /// Null unless this attempt has reported the metric.
  [[nodiscard]] const MetricPoint* last(const std::string& name) const;
  /// The objectives' points that this attempt has not replaced.
  [[nodiscard]] const std::vector<MetricPoint>& earlier_points() const { return earlier_points_; }
  /// The highest step that this attempt has stated.
  [[nodiscard]] std::optional<double> furthest_step() const { return furthest_step_; }
  /// Whether the first objective began with the same value as in the last attempt, where it then
  /// moved on.
  [[nodiscard]] bool repeats_the_start() const;
  /// Whether the first objective has had a better value than in any earlier attempt.
  [[nodiscard]] bool has_improved() const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Series {
    std::size_t position = 0;  // in latest_
    double first_value = 0;
    MetricPoint last;
    MetricPoint lowest;
    MetricPoint highest;
    std::int64_t stride = 1;
    std::int64_t stored = 0;   // or a few more
    std::int64_t drained = 0;  // the last ordinal at the last drain
    std::optional<double> replaced_from;
    std::optional<double> least_step;  // that ordinary output stated
    bool counted = false;              // ordinary output gave a value without one
  };

  Series* series_of(const std::string& name);
  void withdraw(Series& series);
  void withdraw_earlier(const std::string& name);
  void replace_earlier(Series& series, double step, bool of_all);
  void thin(Series& series, std::vector<Change>& thinnings) const;

  AttemptId attempt_;
  std::span<const Objective> objectives_;
  Reduction reduction_;
  std::vector<MetricPoint> earlier_points_;  // of the objectives
  Reduction earlier_;
  std::map<std::string, LineKind> earlier_kinds_;
  std::optional<double> earlier_start_;
  std::optional<double> earlier_least_loss_;
  std::optional<double> furthest_step_;
  Table latest_;
  std::map<std::string, Series> series_;
  std::optional<double> replaced_from_;
  std::vector<Change> replacements_;
  std::vector<MetricPoint> points_;
  bool changed_ = false;
};

}  // namespace winnow::driver
