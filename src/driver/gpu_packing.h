// Follows what trials use of their GPUs, and decides how many with `gpus = "auto"` each device
// takes.
//
// A device starts with one. Two limits then apply. Memory: each trial counts with what it holds, or
// with what the larger trials have needed while it may still grow. Time: the limit rises for as
// long as the device is seen to be idle for a tenth of its time.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "driver/attempt.h"
#include "driver/fleet.h"
#include "driver/notice.h"
#include "driver/write_batch.h"

namespace winnow::driver {

class GpuPacking {
 public:
  GpuPacking(Fleet& fleet, WriteBatch& batch) : fleet_(fleet), batch_(batch) {}

  void on_start(const Attempt& attempt, Seconds now);
  /// Returns the decision, if it is news to the user.
  std::optional<Notice> on_load(NodeId node, const protocol::GpuLoad& load, Seconds now);
  /// Tells the attempt with whom it has shared its GPUs, as far as only measuring shows that.
  void note_sharing(Attempt& attempt) const;
  /// Call this for each worker, before its grant is released.
  std::optional<Notice> on_end(const Attempt& attempt, const protocol::Ended& ended, Seconds now);

 private:
  struct Occupant {
    WorkerId worker;
    Seconds started_at = 0;
    Bytes memory = 0;
    Seconds touched_at = kNever;
    Seconds grew_at = kNever;
    Bytes peak = 0;
    bool has_gpu_library = false;
  };
  struct Device {
    std::vector<Occupant> occupants;
    std::optional<bool> is_measured;
    Bytes of_others = 0;
    Seconds sampled_at = 0;
    std::int64_t by_time = 1;
    Seconds raised_at = 0;
    bool has_turned_over = false;  // A trial has run from start to end since then.
    std::int64_t times_full = 0;
    // These cover the time for which the device has been watched with all of `by_time` at work.
    Seconds watched = 0;
    Seconds busy = 0;
    double use_of_one = 0;
  };
  struct Usage {
    bool is_auto = false;
    bool has_shared_time = false;
    bool may_have_met_others = false;  // These are other programs, or other sweeps.
    Bytes peak = 0;
    Seconds busy = 0;
    Seconds watched = 0;
    Seconds recorded_at = -kNever;
  };
  struct Size {
    WorkerId worker;
    Bytes peak = 0;
    Seconds growth = 0;  // It grew for this long after it first took memory.
    bool is_final = false;
  };
  using Place = std::pair<NodeId, std::size_t>;

  void update(Occupant& occupant, const protocol::GpuLoad::Holder& holder, Seconds now);
  void record(AttemptId attempt, Usage& usage, Seconds now);
  static void watch_time(Device& device, double utilization, Seconds now);
  static bool is_idle(const Occupant& occupant, Seconds now);
  [[nodiscard]] Bytes usual_size() const;
  [[nodiscard]] std::int64_t by_memory(const Device& device, Bytes capacity, Seconds now) const;
  [[nodiscard]] schedule::Packing decide(const Device& device, Bytes capacity, Seconds now) const;
  std::optional<Notice> apply(Place place, Seconds now);

  Fleet& fleet_;
  WriteBatch& batch_;
  std::map<Place, Device> devices_;
  std::map<AttemptId, Usage> usages_;
  std::deque<Size> sizes_;  // These are of the latest trials that took memory.
  bool has_seen_use_ = false;
  bool has_completed_idle_ = false;
  std::optional<schedule::Packing> said_;
  int notices_ = 0;
};

}  // namespace winnow::driver
