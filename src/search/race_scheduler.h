// Hands out the trials of a race, which has no search and stops nothing early.
#pragma once

#include <optional>
#include <set>

#include "model/objective.h"
#include "model/race.h"

namespace winnow::search {

class RaceScheduler {
 public:
  RaceScheduler(Race race, Objective objective);

  /// Returns a trial to make, without its id.
  std::optional<std::pair<PastConfig, std::int64_t>> next();
  void on_start(ConfigId config, std::int64_t repeat, TrialId trial);
  /// Without a result, it takes back an earlier one.
  void on_end(TrialId trial, const TrialResult* result);

  /// Counts the trials that can be made now, or that `next` has returned and are yet to start.
  [[nodiscard]] std::int64_t to_make() const { return std::ssize(unmade()); }

 private:
  [[nodiscard]] std::vector<PendingRepeat> unmade() const;

  Race race_;
  Objective objective_;
  std::vector<PendingRepeat> awaited_;
  std::set<PendingRepeat> chosen_;
};

}  // namespace winnow::search
