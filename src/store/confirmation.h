// Reads the race that confirms the best configurations, and ranks by it. Private to store/.
//
// Nothing is stored of a race but its trials and its settings. Its entrants are the best by the
// search's own results, and the baseline, so a result that changes those calls for a new race.
#pragma once

#include <optional>
#include <vector>

#include "model/race.h"
#include "store/ranking.h"

namespace winnow::store {

Race read_race(Database& database, const RunMetadata& metadata, RaceSettings settings, Scope scope);

/// See Reader::best. It returns nothing if a result has no trial.
std::optional<std::vector<Ranked>> read_best(Database& database,
                                             std::span<const Objective> objectives,
                                             std::optional<std::int64_t> count, Scope scope = {});

/// Returns nothing if the sweep has never had a race.
std::optional<RaceSettings> read_last_race_settings(Database& database);

}  // namespace winnow::store
