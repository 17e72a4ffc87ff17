#include "search/race_scheduler.h"

#include <algorithm>
#include <cmath>

namespace winnow::search {

RaceScheduler::RaceScheduler(Race race, Objective objective)
    : race_(std::move(race)), objective_(std::move(objective)), awaited_(race_.awaited()) {
  for (Entrant& entrant : race_.entrants) {
    entrant.losses.resize(static_cast<std::size_t>(race_.repeats));
    entrant.trials.resize(entrant.losses.size());
    entrant.results.resize(entrant.losses.size());
  }
}

std::vector<PendingRepeat> RaceScheduler::unmade() const {
  std::set<PendingRepeat> all = chosen_;
  all.insert(awaited_.begin(), awaited_.end());
  std::vector<PendingRepeat> found;
  for (const PendingRepeat& one : all) {
    const Entrant& entrant = *std::ranges::find(race_.entrants, one.config, &Entrant::config);
    if (entrant.trials[static_cast<std::size_t>(one.repeat - kFirstFreshRepeat)] == TrialId())
      found.push_back(one);
  }
  std::ranges::stable_sort(found, {}, &PendingRepeat::repeat);
  return found;
}

std::optional<std::pair<PastConfig, std::int64_t>> RaceScheduler::next() {
  for (const PendingRepeat& one : unmade()) {
    if (!chosen_.insert(one).second) continue;
    const Entrant& entrant = *std::ranges::find(race_.entrants, one.config, &Entrant::config);
    return std::pair(PastConfig{one.config, entrant.params, {}}, one.repeat);
  }
  return std::nullopt;
}

void RaceScheduler::on_start(ConfigId config, std::int64_t repeat, TrialId trial) {
  chosen_.erase({config, repeat});
  const auto entrant = std::ranges::find(race_.entrants, config, &Entrant::config);
  // An earlier race may have left a trial queued that this one has no use for.
  if (entrant != race_.entrants.end() && repeat - kFirstFreshRepeat < race_.repeats)
    entrant->trials[static_cast<std::size_t>(repeat - kFirstFreshRepeat)] = trial;
}

void RaceScheduler::on_end(TrialId trial, const TrialResult* result) {
  for (Entrant& entrant : race_.entrants) {
    const auto place = std::ranges::find(entrant.trials, trial);
    if (place == entrant.trials.end()) continue;
    const auto seed = static_cast<std::size_t>(place - entrant.trials.begin());
    entrant.losses[seed].reset();
    if (result == nullptr) continue;
    entrant.losses[seed] =
        result->objectives.empty() ? INFINITY : objective_.loss(result->objectives[0]);
    entrant.results[seed] = *result;
  }
  awaited_ = race_.awaited();
}

}  // namespace winnow::search
