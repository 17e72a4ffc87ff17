// Explains the driver's state: who holds what on each node, and why the next trial waits.
//
// Every wait goes to `status`, and to winnow's log when its reason changes. One that the end of a
// running trial will not resolve is also printed, once.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/progress.h"
#include "driver/attempt.h"
#include "driver/stop_rules.h"

namespace winnow::driver {

struct Situation {
  const Fleet& fleet;
  const std::map<TrialId, Attempt>& attempts;
  std::optional<ShapeId> next;             // nothing if no trial is left to start
  std::optional<std::int64_t> jobs_limit;  // if it has been reached
  std::optional<Seconds> locked_since;
  std::optional<std::string> stopping;  // why
};

class StatusBoard {
 public:
  explicit StatusBoard(Observer& observer) : observer_(observer) {}

  void note_change() { changed_ = true; }
  /// When to call `post`. A change shows at once, unless changes come very fast.
  [[nodiscard]] Seconds due() const;
  void post(const Situation& situation, Seconds now);

 private:
  struct Wait {
    std::string reason;
    std::string message;
    Seconds tell_at = kNever;  // when it is worth printing
  };

  static std::vector<Wait> find_waits(const Situation& situation);
  static std::optional<Wait> wait_on(NodeId node, ShapeId shape, const Situation& situation);
  void tell(const std::vector<Wait>& waits, const Table& needs, Seconds now);
  void tell_of_skipped_gpus(const Fleet& fleet, bool waiting_for_them);

  Observer& observer_;
  bool changed_ = true;
  Seconds spent_until_ = 0;  // each post takes time from an allowance
  Seconds look_again_at_ = kNever;
  std::string traced_;
  std::map<std::string, Seconds> told_;  // by reason: when it last held; kNever while it does
  std::set<std::pair<NodeId, std::string>> skipped_gpus_;
};

}  // namespace winnow::driver
