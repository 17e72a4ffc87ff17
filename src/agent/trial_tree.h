// The processes of one attempt, from the start of the first until the last is gone.
//
// It lives in a keeper, which is a subreaper with no other children. So whatever the trial starts
// stays a descendant, even after `setsid` and a double fork, and the tree is gone exactly when the
// keeper has no child. A Forker is the one other child that it may have, and is left out.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "agent/forker.h"
#include "protocol/messages.h"

namespace winnow::agent {

class TrialTree {
 public:
  /// Starts the trial with these as its stdin, stdout and stderr. `forker` is the keeper's, if it
  /// has one. Throws SystemError.
  TrialTree(const protocol::Launch& launch, Forker* forker, int in, int out, int err);

  /// A trial whose first process has already exited keeps its own result.
  void stop(protocol::Ending why, bool at_once);
  /// Like `stop`, but it counts as stopped even if it has just exited.
  void interrupt();
  /// It is stopped when the lease ends, and is dead one grace period later.
  void renew(Seconds lease_ends) { lease_ends_ = lease_ends; }
  /// Collects the processes that have ended. True once none is left.
  bool reap();

  /// When `advance` must next be called.
  [[nodiscard]] Seconds deadline() const;
  /// Enforces the limits, and follows SIGTERM with SIGKILL.
  void advance(Seconds now);

  /// Once `reap` has returned true.
  [[nodiscard]] protocol::Ended result() const;

 private:
  pid_t start(const protocol::Launch& launch, int in, int out, int err);
  [[nodiscard]] std::vector<pid_t> processes() const;
  void terminate();
  void measure_memory(Seconds now);

  Seconds started_;
  Seconds grace_;
  Seconds lease_ends_;
  bool signalled_as_a_job_;
  std::optional<Bytes> memory_limit_;
  Forker* forker_;
  std::optional<Bytes> inherited_;  // if it is a fork, which is charged only for what it adds
  pid_t leader_ = 0;
  bool leader_alive_ = true;
  Seconds timeout_at_;
  Seconds measure_at_;
  Seconds terminate_at_;
  Seconds kill_at_;
  Seconds cpu_time_ = 0;
  Bytes peak_memory_ = 0;
  protocol::Ended ended_;
};

}  // namespace winnow::agent
