// The results of configurations, over their repeats and objectives. Private to store/.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "store/database.h"
#include "store/reader.h"

namespace winnow::store {

/// For a select list over `_trial t`. `first` is that of the first objective, with {} for its
/// metric's column.
std::string objective_columns(Database& database, std::span<const Objective> objectives,
                              std::string_view first);

/// Brings a configuration's mean, spread and rank up to date with its trials.
void rank_config(Database& database, ConfigId config, const Facts& facts);

/// See Reader::best. Nothing if a result has no trial.
std::optional<std::vector<Ranked>> read_ranking(Database& database,
                                                std::span<const Objective> objectives,
                                                std::optional<std::int64_t> count);
/// The first trial of a ranked configuration that reaches the targets.
std::optional<TrialId> find_on_target(Database& database, std::span<const Objective> objectives);

/// In order of their configurations, in the space or not.
std::vector<Owed> read_owed(Database& database, std::int64_t repeats);
PastConfig read_past(Database& database, ConfigId config, std::span<const Objective> objectives);

}  // namespace winnow::store
