// Says where a planner's rungs lie, and how much of the budget is left at one decision.
//
// The first rung is at a thirtieth of a trial's length, or past a flat start, and each further one
// at twice the step of the last. A running trial is promised the steps up to its next rung.
#pragma once

#include <map>

#include "search/planner.h"
#include "search/training_set.h"

namespace winnow::search {

/// Each running trial passed its last rung at this step.
using LastRungs = std::map<Digest, double>;

class PlanBudget {
 public:
  /// All of these must outlive it.
  PlanBudget(const Settings& settings, const History& history, const LastRungs& last_rungs,
             const PlanRequest& request);

  [[nodiscard]] bool knows_lengths() const { return costs_.knows_lengths(); }
  [[nodiscard]] double next_rung(double step, double length) const;
  /// Near its end, a trial costs little more and its result teaches the most, so it has no rung.
  [[nodiscard]] static bool is_near_the_end(double step, double length) {
    return step > 0.6 * length;
  }
  [[nodiscard]] bool is_at_a_rung(const Observation& running) const;
  [[nodiscard]] double promised_to(const Observation& running) const;

  [[nodiscard]] double trainings_spent() const { return spent_ / costs_.training(); }
  /// Returns the steps that are neither spent nor promised, which are infinite without a limit.
  [[nodiscard]] double steps_left() const;
  /// Returns the share of the budget that is left for new configurations, apart from these steps.
  [[nodiscard]] double share_left(double reserved) const;
  /// Returns whether it is in configurations alone, so that steps are not to be used up.
  [[nodiscard]] bool counts_configurations() const {
    return !settings_.trainings && !settings_.time;
  }

 private:
  [[nodiscard]] double rung_after_last(const Observation& running) const;

  const Settings& settings_;
  const History& history_;
  const LastRungs& last_rungs_;
  const PlanRequest& request_;
  TrialCosts costs_;
  double flat_start_;
  double spent_;
  double promised_;
};

}  // namespace winnow::search
