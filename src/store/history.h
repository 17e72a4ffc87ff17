// What earlier trials have to teach a search and early stopping. Private to store/.
#pragma once

#include <span>
#include <vector>

#include "model/trial_store.h"
#include "store/ranking.h"

namespace winnow::store {

/// See Writer::history.
std::vector<PastConfig> read_history(Database& database, std::span<const Objective> objectives,
                                     std::int64_t most, std::size_t with_curves, Scope scope = {},
                                     bool with_metrics = false);

/// Returns the curves of the latest trials that are leaving the space, and if asked of those that
/// were discarded.
std::vector<std::vector<MetricPoint>> read_departed_curves(Database& database,
                                                           std::span<const Objective> objectives,
                                                           std::int64_t most, Scope scope,
                                                           bool with_discarded);

/// Sets `precedent` and `unvalidated` from the best and the latest completed trials.
void read_precedent(Database& database, std::span<const Objective> objectives, Scope scope,
                    ResumeState& resume_state);

/// Returns the trials that failed because others had validation lines, without their parameters.
std::vector<Unvalidated> read_outranked(Database& database, std::span<const Objective> objectives);

}  // namespace winnow::store
