// A whole sweep for a report: a little of every trial, and then more of the few that are chosen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/records.h"
#include "store/carryover.h"

namespace winnow::store {

struct Outline {
  /// An attempt.
  struct Span {
    TrialId trial;
    std::size_t run = 0;             // from 0
    std::size_t node = 0;            // a position in `nodes`
    std::optional<Outcome> outcome;  // nothing while it runs
    Seconds start = 0;
    std::optional<Seconds> end;
  };

  Facts facts;
  Value definition;  // of the last run
  // These three go by trial, from the first on.
  std::vector<State> states;
  std::vector<bool> in_space;
  /// For each objective. A trial that did not complete has what it last reported, or NaN.
  std::vector<std::vector<double>> objectives;
  std::vector<Span> spans;
  std::size_t runs = 0;
  std::vector<std::string> nodes;
};

struct Particulars {
  TrialId trial;
  Table params;
  Table metrics;
  Value duration;
  std::int64_t attempts = 0;
  std::string reason;
  std::string detail;
  std::int64_t failed_rank = 0;  // the first to fail in its last attempt
};

struct CurvePoint {
  double step = 0;
  double value = 0;  // NaN where none was stored
};

Outline read_outline(Database& database, bool with_spans);
Particulars read_particulars(Database& database, TrialId trial);
/// With about `most` of each attempt's points, evenly spaced, and its last. Sets `thinned` if any
/// is left out.
std::vector<CurvePoint> read_curve(Database& database, TrialId trial, const std::string& metric,
                                   std::int64_t most, bool& thinned);

}  // namespace winnow::store
