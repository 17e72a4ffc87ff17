// Reads the logs of a trial's attempts through the code that takes live reports. It touches neither
// the store nor the driver, so any thread may call it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/sweep.h"
#include "model/trial_store.h"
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
  /// Each one's last reading is here, if no part of a log is missing after it.
  std::map<std::string, protocol::Reading> at_end;
};

/// A trial that `was_stopped_early` gets no more reports of its objective than it has stored.
TrialReplay replay_trial(const config::Sweep& sweep, const store::StoredTrial& trial,
                         const std::string& directory, const ReadFile& read_file,
                         bool was_stopped_early);

/// Returns what the log of the unfinished attempt holds beyond its stored points. Call it only once
/// that attempt's processes are gone.
std::vector<Change> recover_reports(const config::Sweep& sweep, EarlierReports earlier,
                                    const std::string& directory, const ReadFile& read_file);

/// Returns the changes that store the points of these metrics.
std::vector<Change> changes_to(const std::set<std::string>& names, const TrialReplay& replay);

}  // namespace winnow::run
