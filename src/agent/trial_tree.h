// Supervises the processes of one worker, from the start of the first until the last is gone.
//
// It lives in a keeper, which is a subreaper with no other children. So whatever the trial starts
// stays a descendant, even after `setsid` and a double fork, and the tree is gone exactly when the
// keeper has no child. A ForkHelper is the one other child that it may have, and is left out.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "agent/fork_helper.h"
#include "agent/save_watch.h"
#include "agent/sigterm_sequence.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class TrialTree {
 public:
  using When = protocol::Stop::When;

  /// Starts the trial with these as its stdin, stdout and stderr. `helper` is the keeper's, if it
  /// has one. Throws SystemError.
  TrialTree(const protocol::Assignment& assignment, ForkHelper* helper, int in, int out, int err);

  /// A trial whose first process has already exited keeps its own result.
  void stop(protocol::Ending why, When when);
  /// Handles a signal to the keeper. The trial counts as stopped even if it has just exited.
  void interrupt();
  /// The trial is suspended when the lease expires, or else is dead one grace period later.
  void renew(Seconds lease_expires_at) { lease_expires_at_ = lease_expires_at; }
  /// A trial that has no hold, or is ending already, is stopped instead. From now on any stop kills
  /// it, since another copy of it may be running.
  void suspend();
  /// The time for which it was suspended counts toward nothing.
  void resume(Seconds lease_expires_at);
  [[nodiscard]] bool is_suspended() const { return suspended_at_.has_value(); }
  void on_output(bool has_report);
  void reap();
  [[nodiscard]] std::vector<pid_t> processes() const;
  [[nodiscard]] bool is_gone() const { return is_gone_; }
  [[nodiscard]] bool awaits_save() const { return phase_ == Phase::kAwaitingSave; }

  /// Returns when `advance` must next be called.
  [[nodiscard]] Seconds deadline() const;
  /// Enforces the limits, and follows SIGTERM with SIGKILL.
  void advance(Seconds now);
  /// Call this once the tree is gone.
  [[nodiscard]] protocol::Ended result() const;

 private:
  /// The phases of stopping a trial only move forward.
  enum class Phase : std::uint8_t {
    kRunning,
    kAwaitingSave,
    kInGrace,      // SIGKILL is scheduled, and no SIGTERM has been sent yet.
    kTerminating,  // SIGTERM is being sent to one process after another.
  };

  pid_t start(const protocol::Assignment& assignment, int in, int out, int err);
  /// Starts the grace period, in which the first SIGTERM comes after `delay`.
  void terminate_after(Seconds delay);
  /// Delays the SIGTERM if the trial probably had one from outside, as a second would disturb it.
  void postpone_sigterm();
  void supervise(Seconds now);
  void watch_saves(SaveWatch& saves, Seconds now);
  void check_for_handlers(Seconds now);
  void measure_memory(Seconds now);

  Seconds started_;
  Seconds grace_;
  Seconds lease_expires_at_;
  Seconds hold_;
  std::optional<Seconds> suspended_at_;
  bool signalled_as_a_job_;
  std::optional<Bytes> memory_limit_;
  ForkHelper* helper_;
  std::optional<Bytes> inherited_;  // A forked trial is not charged for this memory.
  pid_t leader_ = 0;
  bool leader_alive_ = true;
  bool is_gone_ = false;
  Seconds timeout_at_;
  Seconds measure_at_;
  Seconds check_for_handlers_at_;
  Seconds checked_on_output_at_ = 0;
  std::optional<SaveWatch> saves_;
  Phase phase_ = Phase::kRunning;
  bool was_asked_to_stop_ = false;
  bool keeper_was_signalled_ = false;
  SigtermSequence sigterms_;
  Seconds terminate_at_ = kNever;
  Seconds kill_at_ = kNever;
  Seconds cpu_time_ = 0;
  Bytes peak_memory_ = 0;
  protocol::Ended ended_;
};

}  // namespace winnow::agent
