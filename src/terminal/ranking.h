// The best configurations, in each format.
#pragma once

#include <span>

#include "store/reader.h"
#include "terminal/output.h"

namespace winnow::terminal {

/// For JSON.
Table as_object(const store::Ranked& ranked);
/// "loss 0.31 +/- 0.02 (mean and deviation of trial 4 and 2 more)", of such an object.
std::string describe_result(const Value& ranked);

// These print nothing for an empty ranking.
void print_ranking(std::span<const store::Ranked> ranking, Output& out);
void print_ranking_as_toml(std::span<const store::Ranked> ranking, Output& out);
/// At the end of a run: the best with its parameters, or the start of the Pareto set.
void print_winners(std::span<const store::Ranked> ranking, Output& out);

/// For what Reader::better_outside gives.
std::string describe_better_outside(const store::Ranked& ranked);

}  // namespace winnow::terminal
