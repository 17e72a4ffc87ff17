// Keeps an agent's trials from the end of one connection until the next has adopted them.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "agent/driver_link.h"
#include "agent/keepers.h"
#include "agent/remote_workspace.h"
#include "agent/spool.h"

namespace winnow::agent {

class TrialHold {
 public:
  /// These must outlive it.
  struct Parts {
    os::Loop& loop;
    DriverLink& driver;
    Keepers& keepers;
    RemoteWorkspace& workspace;
    const std::set<WorkerId>& workers;  // These have not ended.
  };

  struct Callbacks {
    Spool::Callbacks spool;
    std::function<void(os::Fd)> on_connection;
    std::function<void(std::vector<protocol::HeldAttempt>)> on_all_suspended;
    std::function<void()> on_given_up;  // The time is over, or the socket was removed.
  };

  /// Throws SystemError.
  TrialHold(Parts parts, Callbacks callbacks);
  /// Removes the socket.
  ~TrialHold();
  TrialHold(const TrialHold&) = delete;
  TrialHold& operator=(const TrialHold&) = delete;

  /// Ends the connection, and waits for another until that time.
  void begin(Seconds until);
  /// Call this once a connection is taken.
  void end() { until_ = kNever; }
  /// A Ready says that no trial runs, so this comes before it.
  void suspend_all();
  [[nodiscard]] bool is_waiting() const { return until_ != kNever; }

  void on_suspended(WorkerId worker);
  /// The worker must have left the set of workers.
  void on_end(protocol::Ended ended);
  void forget(AttemptId attempt);
  Spool& spool() { return spool_; }

 private:
  void poll();
  void report_if_suspended();
  void forget_if_ended();
  [[nodiscard]] std::vector<WorkerId> workers_of(AttemptId attempt) const;

  Parts parts_;
  Callbacks callbacks_;
  Spool spool_;
  std::string socket_path_;
  os::Fd listener_;
  os::Timer poll_;
  Seconds until_ = kNever;
  std::optional<std::set<WorkerId>> running_;  // While all are being suspended, these are not yet.
  std::optional<AttemptId> forgetting_;
};

}  // namespace winnow::agent
