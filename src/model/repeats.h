// A configuration's repeats: which it still lacks, and how their results combine into one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "model/objective.h"
#include "model/records.h"
#include "model/spread.h"

namespace winnow {

struct TrialResult {
  TrialId trial;
  State state = State::kQueued;
  std::vector<double> objectives{};  // They are reduced, and left out unless all are finite.
  double step = 0;                   // A pruned trial stopped at this step.
  std::vector<MetricPoint>
      curve{};  // It has each objective's in turn, and is read only on request.
  std::int64_t repeat = 1;
  Table metrics{};  // These are the latest. They are read only where a requirement needs them.
  Seconds duration = 0;
  bool states_steps = true;
  bool pruned_itself = false;  // So it would do the same if it were taken up again.
};

/// A trial that pruned itself has this detail.
inline constexpr std::string_view kPrunedItself = "raised TrialPruned";

inline bool any_pruned_itself(std::span<const TrialResult> trials) {
  return std::ranges::any_of(trials, &TrialResult::pruned_itself);
}

struct PastConfig {
  ConfigId id;
  Table params;
  std::vector<TrialResult> trials;  // Discarded trials are left out.
  bool in_space = true;
  bool is_added = false;  // `winnow add` gave it, so it uses no budget.
};

/// A pending repeat has no trial yet.
struct PendingRepeat {
  ConfigId config;
  std::int64_t repeat = 1;

  auto operator<=>(const PendingRepeat&) const = default;
};

struct CombinedResult {
  std::vector<TrialId> trials;     // These count toward it.
  std::vector<Spread> objectives;  // They are left out if no trial counts.
};

/// Combines the trials that are in this state and have all their objectives.
CombinedResult combine(std::span<const TrialResult> trials, State state = State::kCompleted);

/// Returns the means of the completed trials' metrics. One that some lack is the mean of the
/// others.
Table mean_metrics(std::span<const TrialResult> trials);
/// Returns those means with the objectives' reduced values, which is what a requirement tests.
Table judged_metrics(std::span<const TrialResult> trials, std::span<const Objective> objectives);

/// Returns the lowest numbers that make `existing` up to that many repeats.
std::vector<std::int64_t> missing_repeats(std::set<std::int64_t> existing, std::int64_t repeats);

/// Returns `configs * repeats + more`, where the product stops short of overflowing.
std::int64_t count_trials(std::int64_t configs, std::int64_t repeats, std::int64_t more);

}  // namespace winnow
