// What a live view shows of the database. Its cost does not grow with the sweep.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/reader.h"

namespace winnow::store {

struct LiveSnapshot {
  static constexpr std::size_t kMostRunning = 40;

  struct Running {
    TrialId trial;
    std::string node;
    Value cpus;
    Value gpus;
    Seconds started_at = 0;
    Table params;
    std::string metric{};  // the objective if it has reported that, else its first; or empty
    Value step{};
    Value value{};
  };
  struct Failed {
    TrialId trial;
    std::string why;
  };

  RunMetadata metadata;
  /// With several objectives, front by front in a small sweep, and by the first in a large one.
  std::vector<Ranked> best;
  /// The best so far at even marks along the configurations, from the first that has a result.
  /// In a large sweep it comes from the best results and a sample of the others.
  std::vector<double> best_so_far;
  std::vector<Running> running;  // the oldest
  std::vector<Failed> failed;    // the latest first
};

LiveSnapshot read_live_snapshot(Database& database);

}  // namespace winnow::store
