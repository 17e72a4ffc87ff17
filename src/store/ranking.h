// Which results count, and how they rank. Private to store/.
//
// A configuration ranks if it is in today's space and all its repeats have completed with every
// objective, and their means meet the requirement. The driver's leader and target, `best`,
// `status`, the live view and the report all take their ranking from here.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "store/database.h"
#include "store/reader.h"

namespace winnow::store {

/// This is a FROM clause, without the trials of races. `_trial` has no index by configuration.
constexpr std::string_view kTrialsOfConfigs =
    "_config c, json_each(c.trials) j CROSS JOIN _trial t ON t.id = j.value AND t.repeat <= 10000";
static_assert(kFirstFreshRepeat == 10'001);

/// A scope has the configurations that compete. By default they are those in the space.
struct Scope {
  bool includes_outside = false;
  /// These are about to enter or leave the space, in ascending order.
  std::span<const ConfigId> crossing{};

  /// `in_space` is what is stored of it.
  [[nodiscard]] bool has(ConfigId config, bool in_space) const {
    return includes_outside || in_space != std::ranges::binary_search(crossing, config);
  }
};

/// Returns a select list over `_trial t`. `first` is that of the first objective, with {} for its
/// metric's column.
std::string objective_columns(Database& database, std::span<const Objective> objectives,
                              std::string_view first);

/// Brings a configuration's mean, spread and rank up to date with its trials.
void rank_config(Database& database, ConfigId config, const RunMetadata& metadata);
/// Counts a trial that has just completed, without reading the other repeats. Returns false and
/// changes nothing if `rank_config` is needed, as it is for the first few repeats and the last.
bool add_to_partial_mean(Database& database, TrialId trial, std::optional<double> objective,
                         std::int64_t repeats);

std::optional<ConfigId> find_baseline(Database& database);
std::vector<ConfigId> best_by_score(Database& database, std::int64_t count, Scope scope);
/// Returns nothing unless the configuration has a completed trial.
std::optional<Ranked> describe_config(Database& database, ConfigId config,
                                      std::span<const Objective> objectives);
/// Ranks by the search's own results, as Reader::best does without a race. It returns nothing if a
/// result has no trial.
std::optional<std::vector<Ranked>> read_ranking(Database& database,
                                                std::span<const Objective> objectives,
                                                std::optional<std::int64_t> count,
                                                Scope scope = {});
std::optional<Leader> read_leader(Database& database, Scope scope);
/// See Reader::better_outside.
std::optional<Ranked> find_better_outside(Database& database,
                                          std::span<const Objective> objectives);
/// Returns the first trial of a ranked configuration that reaches the targets.
std::optional<TrialId> find_on_target(Database& database, std::span<const Objective> objectives,
                                      Scope scope);

/// Returns them in order of their configurations, in the space or not.
std::vector<PendingRepeat> read_pending_repeats(Database& database, std::int64_t repeats);
PastConfig read_past(Database& database, ConfigId config, std::span<const Objective> objectives,
                     bool with_metrics = false);

}  // namespace winnow::store
