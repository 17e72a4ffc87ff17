// An agent's keepers: started when needed and used again after each attempt.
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
  /// `send` gets what workers report. `on_end` is called exactly once for each launch.
  Keepers(os::Loop& loop, protocol::SendToDriver send, std::function<void(protocol::Ended)> on_end);

  /// Keepers started from now on keep this descriptor open.
  void share_fd(int fd) { shared_fds_.push_back(fd); }
  /// With a server, it goes to a keeper of that server's. Throws SystemError if none can be
  /// started.
  void launch(const protocol::Assignment& assignment, ForkServer* server);
  /// Lets this child live. Its keepers take no more attempts once it has exited.
  void add_server(pid_t pid, std::function<void(const os::Reaped&)> on_exit);
  /// Whether a keeper of that server's has an attempt.
  [[nodiscard]] bool is_busy(pid_t server) const;
  /// A keeper that does not end its attempt in time is killed.
  void stop(const protocol::Stop& stop);
  /// Lets idle keepers exit, since each holds a process and a descriptor.
  void drop_idle();
  void renew(Seconds lease_expires_at);
  void pause_reading(bool paused);
  /// Every keeper stops its attempt and exits, unheard.
  void dismiss();

  /// Call on SIGCHLD.
  void reap();
  /// After `dismiss`: whether every descendant has gone.
  [[nodiscard]] bool all_gone() const { return phase_ == Phase::kAllGone; }

 private:
  enum class Phase : std::uint8_t { kRunning, kDismissed, kAllGone };

  struct Keeper {
    pid_t pid = 0;  // 0 until one that a server makes has introduced itself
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
  protocol::SendToDriver send_to_driver_;
  std::function<void(protocol::Ended)> on_end_;
  os::Timer overdue_;
  Seconds grace_ = 0;
  Seconds all_overdue_at_ = kNever;
  std::vector<int> shared_fds_;
  std::list<Keeper> keepers_;  // Idle ones come first, starting with the one that ran last.
  std::map<pid_t, std::function<void(const os::Reaped&)>> servers_;
  std::vector<pid_t> live_children_;  // keepers and servers not yet reaped or given up for dead
  std::vector<WorkerId> lost_;        // whose processes may still be dying
  bool orphans_possible_ = false;
  bool paused_ = false;
  Phase phase_ = Phase::kRunning;
};

}  // namespace winnow::agent
