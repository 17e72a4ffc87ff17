// Reads a whole sweep for a report: a little of every trial, and then more of the few that are
// chosen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/records.h"
#include "store/resume_plan.h"

namespace winnow::store {

struct ReportData {
  /// A span is an attempt.
  struct Span {
    TrialId trial;
    std::size_t run = 0;             // It counts from 0.
    std::size_t node = 0;            // It is a position in `nodes`.
    std::optional<Outcome> outcome;  // It has none while it runs.
    Seconds start = 0;
    std::optional<Seconds> end;
  };

  RunMetadata metadata;
  Value definition;  // It is the last run's.
  // These four go by trial, from the first on.
  std::vector<State> states;
  std::vector<ConfigId> configs;
  std::vector<bool> in_space;
  std::vector<bool> confirms;  // The trial is one of a race.
  /// Each objective has a list. A trial that did not complete has what it last reported, or NaN.
  std::vector<std::vector<double>> objectives;
  std::vector<Span> spans;
  std::size_t runs = 0;
  std::vector<std::string> nodes;
};

struct TrialDetails {
  TrialId trial;
  Table params;
  Table metrics;
  Value duration;
  std::int64_t attempts = 0;
  std::string reason;
  std::string detail;
  std::int64_t failed_rank = 0;  // This one was the first to fail in its last attempt.
  // These are of the attempts whose GPU was sampled.
  std::optional<double> gpu_memory{};
  std::optional<double> gpu_use{};
};

struct CurvePoint {
  double step = 0;
  double value = 0;  // It is NaN where none was stored.
};

/// This is of the search's completed and pruned trials.
struct Savings {
  std::int64_t trials = 0;
  double steps_run = 0;  // Steps that a trial ran again after a stop count too.
  /// Each counts with the mean length of the trials that completed.
  double steps_in_full = 0;
};

struct Effort {
  double trial_seconds = 0;
  /// There are none unless some trial was stopped early and some other has completed.
  std::optional<Savings> savings{};
  // These two are of the last run.
  Value code_version{};
  Value definition{};
};

Effort read_effort(Database& database);
/// Returns the last finite point of the metric that is not past the step.
std::optional<CurvePoint> read_point_up_to(Database& database, TrialId trial,
                                           const std::string& metric, double step);
ReportData read_report_data(Database& database, bool with_spans);
TrialDetails read_trial_details(Database& database, TrialId trial);
/// Returns about `most` of each attempt's points, evenly spaced, and its last. Sets `thinned` if
/// any is left out.
std::vector<CurvePoint> read_curve(Database& database, TrialId trial, const std::string& metric,
                                   std::int64_t most, bool& thinned);

}  // namespace winnow::store
