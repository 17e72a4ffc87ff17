// Why the next trial waits.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/attempt.h"
#include "driver/node_times.h"

namespace winnow::driver {

struct Situation {
  const Fleet& fleet;
  const std::map<TrialId, Attempt>& attempts;
  const NodeTimes& lease_expires_at;       // of lost nodes whose trials may be alive
  std::optional<ShapeId> next;             // nothing if no trial is left to start
  std::optional<std::int64_t> jobs_limit;  // if it has been reached
  std::optional<Seconds> locked_since;
  std::optional<std::string> stopping;        // why
  std::optional<Seconds> earlier_trials_end;  // if queued trials wait for that
  std::vector<std::string> pool_troubles;
  std::int64_t excluded = 0;  // points in a row, by a search that is still going on
  bool choosing = false;      // a model is
  Seconds started_at = 0;
  Seconds next_start = 0;    // A burst of failures holds trials back until then.
  std::int64_t delayed = 0;  // This many wait for their retries.
};

struct Wait {
  std::string reason;
  std::string message;
  Seconds tell_at = kNever;  // when it is worth printing
};

/// Of the nodes that wait for one reason, only the first few are named.
std::vector<Wait> find_waits(const Situation& situation, Seconds now);

}  // namespace winnow::driver
