// These functions print the best configurations in each format.
#pragma once

#include <span>

#include "store/reader.h"
#include "terminal/output.h"

namespace winnow::terminal {

/// Returns the object that JSON output shows.
Table as_object(const store::Ranked& ranked);
Table as_object(const Counts& counts);
/// Describes such an object, as in "loss 0.31 +/- 0.02 (mean and deviation of trial 4 and 2 more)".
std::string describe_result(const Value& ranked);

// These print nothing for an empty ranking.
void print_ranking(std::span<const store::Ranked> ranking, Output& out);
void print_ranking_as_toml(std::span<const store::Ranked> ranking, Output& out);
/// Prints the best with its parameters, or the start of the Pareto set, for the end of a run.
void print_winners(std::span<const store::Ranked> ranking, Output& out);

/// Returns what a race has shown, given its leader. Returns nothing if there was none.
std::vector<std::string> describe_race(const store::Ranked& leader);
/// Returns the folder of its first trial, or of one of its race if only that has files.
std::string folder_of(const store::Ranked& ranked, const std::string& directory);

/// Describes the result of Reader::better_outside.
std::string describe_better_outside(const store::Ranked& ranked);

}  // namespace winnow::terminal
