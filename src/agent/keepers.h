// Starts an agent's keepers when they are needed, and reuses them for later workers.
//
// The agent is a subreaper too. If a keeper dies, its trial's processes fall to the agent, which
// kills them and only then reports the attempt lost. The same goes for what a fork server leaves.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/fork_server.h"
#include "os/loop.h"
#include "protocol/codec.h"

namespace winnow::agent {

class Keepers {
 public:
  struct Callbacks {
    protocol::SendToDriver on_report;
    std::function<void(WorkerId)> on_suspended;
    std::function<void(protocol::Ended)> on_end;  // This is called exactly once for each launch.
  };

  Keepers(os::Loop& loop, Callbacks callbacks);

  /// Keepers started from now on keep this descriptor open.
  void share_fd(int fd) { shared_fds_.push_back(fd); }
  /// Uses one of `server`'s keepers, unless that is null. Throws SystemError if none can be
  /// started.
  void launch(const protocol::Assignment& assignment, ForkServer* server);
  /// Spares this child from being killed as an orphan. Its keepers retire once it has exited.
  void add_server(pid_t pid, std::function<void(const os::Reaped&)> on_exit);
  /// Returns whether one of that server's keepers has a worker.
  [[nodiscard]] bool is_busy(pid_t server) const;
  [[nodiscard]] bool has(WorkerId worker) const;
  /// Returns none for a worker that has not started.
  [[nodiscard]] std::vector<pid_t> processes_of(WorkerId worker) const;
  /// A keeper that does not end its worker in time is killed.
  void stop(const protocol::Stop& stop);
  /// Each keeper answers with `on_suspended` or `on_end`, or else is killed.
  void suspend_all();
  void resume(WorkerId worker, Seconds lease_expires_at);
  /// Lets each keeper exit once it is idle, since it has loaded a project that is out of date.
  void retire_all();
  /// Lets idle keepers exit, since each holds a process and a descriptor.
  void drop_idle();
  void renew(Seconds lease_expires_at);
  void pause_reading(bool paused);
  /// Makes every keeper stop its worker and exit. Their messages are no longer read.
  void dismiss();

  /// Call this on SIGCHLD.
  void reap();
  /// Returns whether every descendant has gone since `dismiss`.
  [[nodiscard]] bool all_gone() const { return phase_ == Phase::kAllGone; }

 private:
  enum class Phase : std::uint8_t { kRunning, kDismissed, kAllGone };

  struct Keeper {
    pid_t pid = 0;  // For a fork server's keeper, this is 0 until KeeperStarted.
    pid_t server = 0;
    bool is_retiring = false;
    std::optional<WorkerId> worker;
    Seconds overdue_at = kNever;
    protocol::Decoder<protocol::FromKeeper> decoder;
    std::unique_ptr<os::Stream> stream;
  };
  using Iterator = std::list<Keeper>::iterator;

  Iterator start_keeper(ForkServer* server);
  void on_server_exit(const os::Reaped& exit);
  void drop_retired();
  void kill_overdue();
  void kill(Iterator keeper);
  void on_data(Iterator keeper, std::string_view bytes);
  void on_disconnect(Iterator keeper);
  static void send(const Keeper& keeper, const protocol::ToKeeper& message);

  os::Loop& loop_;
  Callbacks callbacks_;
  os::Timer overdue_;
  Seconds grace_ = 0;
  Seconds all_overdue_at_ = kNever;
  std::vector<int> shared_fds_;
  std::list<Keeper> keepers_;  // Idle ones come first, starting with the one that ran last.
  std::map<pid_t, std::function<void(const os::Reaped&)>> servers_;
  std::vector<pid_t> live_children_;  // These keepers and servers are not known to be dead.
  std::vector<WorkerId> lost_;        // The processes of these workers may still be dying.
  bool orphans_possible_ = false;
  bool paused_ = false;
  Phase phase_ = Phase::kRunning;
};

}  // namespace winnow::agent
