// A trial's reports as a driver would store them today, read from the logs of its attempts.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/sweep.h"
#include "run/log_reader.h"
#include "store/revision.h"

namespace winnow::run {

struct TrialReplay {
  bool is_whole = true;   // No log is missing, or lacks its middle.
  bool has_file = false;  // Its metrics file lies in its own folder, so that was read too.
  std::vector<std::string> names;
  std::vector<Change> changes;
  // These are of the objectives.
  std::vector<MetricPoint> points;
  std::vector<std::optional<double>> reduced;
  /// Each one's last reading, if no part of a log is missing after it.
  std::map<std::string, protocol::Reading> at_end;
};

/// A trial that `was_stopped_early` gets no more reports of its objective than it has stored.
TrialReplay replay_trial(const config::Sweep& sweep, const store::StoredTrial& trial,
                         const std::string& directory, const ReadFile& read_file,
                         bool was_stopped_early);

/// The changes that store the points of these metrics.
std::vector<Change> changes_to(const std::set<std::string>& names, const TrialReplay& replay);

}  // namespace winnow::run
