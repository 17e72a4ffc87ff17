// What both the writer and readers ask of the database. None of it slows down as a sweep grows,
// unless it has very many trials that did not complete. Private to store/.
#pragma once

#include <optional>

#include "model/trial_store.h"
#include "store/database.h"
#include "store/resume_plan.h"

namespace winnow::store {

/// Reads that of the last run.
std::optional<RunMetadata> read_metadata(Database& database);
/// Returns an empty text if trials were discarded since.
std::string read_last_search(Database& database);
Counts read_counts(Database& database);
std::int64_t read_budget_used(Database& database);
std::optional<KnownConfig> find_config(Database& database, const Digest& key);
/// Returns the points of each, in the order reported.
std::vector<MetricPoint> read_objectives(Database& database, TrialId trial,
                                         std::span<const Objective> objectives);
/// The query gives the point's step and value, if there is a point.
Query query_last_point(Database& database, TrialId trial, const std::string& name);
/// Sets the `reads` and the `overwrites`.
void read_project_use(Database& database, ResumeState& state);
/// Throws StoreError for a word that is no state.
State parse_state(const std::string& word);

}  // namespace winnow::store
