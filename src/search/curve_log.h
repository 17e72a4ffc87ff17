// Follows the trials under way: their thinned learning curves, the steps that they have run, their
// pace, and what it costs to take one up again.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/resume_state.h"
#include "search/result_tracker.h"
#include "search/resume_price.h"

namespace winnow::search {

class CurveLog {
 public:
  CurveLog(SearchSpec spec, const ResumeState& resume_state, std::span<const PastConfig> history);

  /// Sets the curve and the pace of an earlier run's configuration.
  void describe(const PastConfig& past, Result& result) const;
  /// Sets those of a configuration that is under way.
  void describe(ConfigId config, Result& result) const;

  /// Says that a stopped trial with this curve is about to start again.
  void expect(TrialId trial, LearningCurve curve) { expected_[trial] = std::move(curve); }
  void on_start(const PastConfig& past, TrialId trial, bool starts_over, Seconds now);
  /// Returns whether the configuration's curve has gained a point that stays.
  bool on_report(TrialId trial, const ObjectiveReport& report, Seconds now);
  void on_end(TrialId trial, State state, Seconds now);
  /// Drops the curve, because its reports do not count or because it is no longer needed.
  void forget(ConfigId config) { configs_.erase(config); }

  /// Returns the steps that the sweep has run, and the trainings that it has run without any.
  [[nodiscard]] double steps() const { return steps_; }
  [[nodiscard]] std::int64_t other_trainings() const { return other_trainings_; }
  /// Returns the trainings' worth that the sweep will have run if each trial under way runs to its
  /// end. Until a trial has completed, each configuration counts in full.
  [[nodiscard]] double trainings_at_most() const;
  /// Returns the steps that resumed trials are yet to run again, as far as that is known or
  /// expected.
  [[nodiscard]] double steps_behind() const;
  [[nodiscard]] Seconds startup() const { return startup_; }
  [[nodiscard]] const ResumePrice& price() const { return price_; }
  /// Returns what the store is yet to be told of the steps.
  std::vector<Change> take_changes();

 private:
  struct Config {
    LearningCurve curve{};
    std::optional<Seconds> pace{};
  };
  struct Trial {
    ConfigId config;
    double step = 0;
    bool was_stopped = false;  // Early stopping ended its last attempt.
    // The rest are of this attempt.
    Seconds started_at = 0;
    bool has_been_finite = false;
    std::optional<double> first_step{};
    Seconds first_report_at = 0;
  };

  [[nodiscard]] LearningCurve curve_of(const PastConfig& past) const;
  [[nodiscard]] Losses losses_of(const ObjectiveReport& report) const;
  void rise_to(LineKind kind);
  void count_steps(TrialId id, Trial& trial, double step);
  void note_length(double steps);

  SearchSpec spec_;
  std::map<ConfigId, Config> configs_;
  std::map<TrialId, Trial> trials_;
  std::map<TrialId, LearningCurve> expected_;
  std::set<ConfigId> added_;  // Their steps use no budget.
  LineKind kind_ = LineKind::kFallback;
  double offset_ = 0;  // This is added to the script's steps, so that the first is above 0.
  std::optional<double> all_finite_by_;  // No trial has had its first finite report later.
  double steps_;
  std::int64_t other_trainings_;
  std::int64_t completed_ = 0;  // These had a curve.
  double mean_length_ = 0;
  std::int64_t ended_ = 0;
  Seconds startup_ = 0;
  ResumePrice price_;
  std::map<TrialId, double> unrecorded_steps_;
  bool has_voided_steps_ = false;
};

}  // namespace winnow::search
