// Tells a broken node from broken trials.
//
// Failures on a node that has completed nothing do not count against the sweep at first. After
// several, it gets no more trials while one of the failed ones is tried elsewhere. If that one
// completes there, the node is set aside and the rest run again. The node is cleared if two fail
// there too, if a trial on it outlives its failures, or if no evidence can come.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace winnow::driver {

class Blame {
 public:
  /// When the oldest trial that is running on a node started; kNever if there is none.
  using Oldest = std::function<Seconds(NodeId)>;

  struct Failure {
    TrialId trial;
    bool for_good = true;  // false if it will be retried
    Seconds duration = 0;
  };

  struct Ruling {
    std::vector<NodeId> benched;    // to get no trial until there is evidence
    std::vector<NodeId> cleared;    // no longer
    std::vector<NodeId> set_aside;  // benched for good
    std::vector<TrialId> to_count;
    std::vector<TrialId> to_reopen;
  };

  explicit Blame(Oldest oldest) : oldest_(std::move(oldest)) {}

  /// True if the failure is withheld for now.
  bool on_failure(NodeId node, Failure failure, Seconds now);
  void on_success(NodeId node, TrialId trial);
  /// The id now stands for another machine.
  void forget(NodeId node);

  [[nodiscard]] bool has_doubts() const { return !suspects_.empty() || pending_; }
  /// `evidence_coming` says that some trial is running, or about to.
  Ruling review(bool evidence_coming, bool trials_left, Seconds now);
  /// When time alone may change the ruling.
  [[nodiscard]] Seconds due() const { return suspects_.empty() ? kNever : due_; }

 private:
  struct Suspect {
    std::set<TrialId> failed;
    std::set<TrialId> withheld;
    Seconds longest = 0;
    std::optional<TrialId> probe;
    int refutations = 0;
    bool incriminated = false;
    bool benched = false;
  };

  [[nodiscard]] Seconds outlived_at(NodeId node, Seconds longest_failure) const;
  void examine(NodeId node, bool trials_left, Seconds now);
  void acquit(NodeId node);
  void close_case(NodeId node);
  Ruling& ruling() {
    pending_ = true;
    return ruling_;
  }

  Oldest oldest_;
  std::set<NodeId> proven_;
  std::int64_t successes_ = 0;
  std::map<NodeId, Suspect> suspects_;
  std::set<std::pair<TrialId, NodeId>> failed_on_;  // a suspect
  std::set<NodeId> watched_;                        // suspects with several failures
  std::set<NodeId> outcasts_;
  std::set<TrialId> probes_;  // each trial is one at most once
  Ruling ruling_;
  bool pending_ = false;
  Seconds due_ = kNever;
};

}  // namespace winnow::driver
