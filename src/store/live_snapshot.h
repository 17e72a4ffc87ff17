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
    std::string metric{};  // It is the objective if that was reported, or else the first.
    Value step{};
    Value value{};
    Value gpu_memory{};
    Value gpu_utilization{};
  };
  struct Failed {
    TrialId trial;
    std::string why;
  };

  RunMetadata metadata;
  /// With several objectives, a small sweep goes front by front, and a large one by the first.
  std::vector<Ranked> best;
  /// This has the best so far at even marks along the configurations, from the first result on.
  /// In a large sweep it comes from the best results and a sample of the others.
  std::vector<double> best_so_far;
  std::vector<Running> running;  // These are the oldest.
  std::vector<Failed> failed;    // The latest comes first.
};

LiveSnapshot read_live_snapshot(Database& database);

}  // namespace winnow::store
