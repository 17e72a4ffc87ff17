// Where earlier runs left a sweep, as far as the next one needs to know.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/precedent.h"
#include "model/project_files.h"
#include "model/race.h"
#include "model/repeats.h"

namespace winnow {

/// The leader is the configuration that is best by the first objective.
struct Leader {
  TrialId trial;  // This is the first of its repeats.
  double objective = 0;
  ConfigId config{};
};

struct ResumeState {
  Counts counts;
  TrialId last_trial;
  ConfigId last_config;
  std::int64_t budget_used =
      0;                      // Configurations count unless discarded, added or out of the space.
  std::int64_t failures = 0;  // It counts failed trials in the space.
  std::string cursor;         // The sampler goes on from here, or from its start if it is empty.
  std::optional<Leader> leader;
  Seconds time_spent = 0;
  std::optional<Seconds> usual_duration;  // It comes from the latest completed trials.
  bool used_up = false;                   // The same search has found no point left in the space.
  std::optional<TrialId> on_target;       // Its configuration reaches the targets.
  std::vector<PendingRepeat> pending_repeats;
  /// This splits `budget_used` by the canonical values of the parameters that are marked `grid`.
  std::map<std::string, std::int64_t> strata;
  std::int64_t completed_outside = 0;  // These trials are not in the space, and do not count.
  Precedent precedent{};
  std::vector<Unvalidated> unvalidated{};  // These are the best and the latest.
  std::vector<FileRead> reads{};
  std::vector<Overwrite> overwrites{};
  bool is_over = false;       // The same search has found nothing left to do with the same budget.
  bool has_baseline = false;  // The baseline has a trial.
  // These two are read only for a budget of trainings.
  double steps = 0;
  std::int64_t other_trainings = 0;  // These trials completed, and had no steps counted.
  /// If this is set, the run makes only this race's trials.
  std::optional<Race> race{};
  std::int64_t parked = 0;  // These queued trials are left for a run of another kind.
  bool has_queued_additions = false;
};

}  // namespace winnow
