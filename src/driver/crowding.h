// Keeps trials from failing because of their neighbours. One that may have done so runs again
// alone, and fewer then run together there. That limit rises again, ever more slowly.
#pragma once

#include <map>

#include "driver/attempt.h"
#include "driver/fleet.h"

namespace winnow::driver {

/// Returns how the trial must run next, if neighbours may have decided this attempt's end.
Alone how_to_run_again(const Attempt& attempt, const protocol::Ended& ended);
/// Says what happened to such an attempt.
std::string describe_crowding(const protocol::Ended& ended);

class Crowding {
 public:
  explicit Crowding(Fleet& fleet) : fleet_(fleet) {}

  void on_ready(NodeId node);
  /// Call this for each worker, before its grant is released.
  void on_end(const Attempt& attempt, const protocol::Ended& ended);
  /// The engine has ended the whole node for its use of memory. Its workers are still on record.
  void on_node_out_of_memory(NodeId node);

 private:
  struct Limit {
    std::int64_t most = schedule::CrowdLimits().on_node;
    std::int64_t before = most;
    std::int64_t times_lowered = 0;
    std::int64_t sound_ends = 0;

    void lower(std::int64_t together);
    void undo();
    /// Returns whether the limit has risen.
    bool on_sound_end();
  };
  struct Limits {
    Limit on_node;
    Limit on_device;
  };

  /// The nodes of an elastic pool are alike, and come and go, so they have their limits in common.
  [[nodiscard]] std::int64_t group_of(NodeId node) const;
  void apply_to_group(NodeId node);

  Fleet& fleet_;
  std::map<std::int64_t, Limits> limits_;
};

}  // namespace winnow::driver
