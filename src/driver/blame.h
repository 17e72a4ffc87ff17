// Tells a broken node from broken trials.
//
// Failures on a node that has completed nothing do not count against the sweep at first. If they go
// on while other nodes succeed, the node is set aside and those trials run again elsewhere. If they
// all fail there too, the node is taken back.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/ids.h"

namespace winnow::driver {

class Blame {
 public:
  struct Ruling {
    std::vector<NodeId> benched;    // to get no trial until there is evidence
    std::vector<NodeId> set_aside;  // benched too
    std::vector<NodeId> cleared;    // no longer benched
    std::vector<NodeId> restored;   // no longer set aside
    std::vector<TrialId> to_count;  // failures that were withheld
    std::vector<TrialId> to_reopen;
  };

  /// `for_good` is false if it will be retried. True if the failure is withheld for now.
  bool on_failure(NodeId node, TrialId trial, bool for_good);
  void on_success(NodeId node, TrialId trial);
  /// The id now stands for another machine.
  void forget(NodeId node);

  [[nodiscard]] bool has_doubts() const { return !suspects_.empty() || pending_; }
  /// `evidence_coming` says that some trial is running, or about to.
  Ruling review(bool evidence_coming, bool trials_left);

 private:
  struct Suspect {
    std::int64_t failures = 0;
    bool failed_beside_success = false;
    bool benched = false;
    std::vector<TrialId> withheld;
  };

  struct Outcast {
    std::set<TrialId> reopened;  // and not yet seen to fail on a proven node
    bool confirmed = false;
  };

  void acquit(NodeId node);
  void reopen(NodeId node, TrialId trial);
  Ruling& ruling() {
    pending_ = true;
    return ruling_;
  }

  std::set<NodeId> proven_;
  bool any_success_ = false;
  std::map<NodeId, Suspect> suspects_;
  std::map<NodeId, Outcast> outcasts_;
  std::map<TrialId, int> reopenings_;
  Ruling ruling_;
  bool pending_ = false;
};

}  // namespace winnow::driver
