// Tells a broken node from broken trials, by one rule: a failure is not final on a node where no
// trial has got further.
//
// After several such failures the node is quarantined, and they run again elsewhere: once some node
// has finished a trial, or has nothing else to do. The node is set aside if one of them finishes,
// and used again if none does.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "base/units.h"
#include "model/records.h"

namespace winnow::driver {

class NodeHealth {
 public:
  /// It returns when the oldest trial that is running on a node started, or kNever.
  using OldestStart = std::function<Seconds(NodeId)>;

  struct Actions {
    std::vector<NodeId> quarantine;
    std::vector<NodeId> release;
    std::vector<NodeId> set_aside;
    std::vector<TrialId> final_failures;
    std::vector<TrialId> rerun;
  };

  explicit NodeHealth(OldestStart oldest_start) : oldest_start_(std::move(oldest_start)) {}

  /// Returns whether the trial has failed, and that does not count yet.
  bool on_end(NodeId node, const AttemptEnded& ended, Seconds duration);
  /// Says that the id now stands for another machine.
  void forget(NodeId node);

  /// Returns what has to be done since the last call.
  Actions review(bool trials_left, Seconds now);
  /// Says that nothing runs or can start. Failures become final, unless those of a quarantined node
  /// can be tried on an open one.
  void on_idle(bool has_open_node);
  /// Says that the run is stopping, so that the failures which are not final run again in the next.
  void on_stop();

  [[nodiscard]] bool has_suspects() const { return !suspects_.empty(); }
  [[nodiscard]] bool has_quarantined() const;
  /// Returns when time alone may change what `review` returns.
  [[nodiscard]] Seconds due() const { return has_suspects() ? due_ : kNever; }
  [[nodiscard]] Seconds last_failure_at() const { return last_failure_at_; }

 private:
  struct Suspect {
    std::set<TrialId> failed;       // These failed here, and have not failed for good elsewhere.
    std::vector<TrialId> withheld;  // These are still recorded as failed.
    Seconds longest_failure = 0;
    bool is_quarantined = false;
  };

  void on_finished(NodeId node, TrialId trial);
  bool on_failed(NodeId node, const AttemptEnded& ended, Seconds duration);
  void on_final(TrialId trial);
  void rerun(Suspect& suspect);
  void clear(NodeId node);

  OldestStart oldest_start_;
  std::unordered_set<NodeId> healthy_;
  std::map<NodeId, Suspect> suspects_;
  std::set<NodeId> set_aside_;
  std::map<TrialId, int> reruns_;
  bool any_finished_ = false;
  Seconds last_failure_at_ = -kNever;
  Seconds due_ = kNever;
  Actions actions_;
};

}  // namespace winnow::driver
