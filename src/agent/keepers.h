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
  /// `on_message` gets exactly one Ended for each launch.
  Keepers(os::Loop& loop, std::function<void(const protocol::ToDriver&)> on_message);

  /// Keepers started from now on keep this descriptor open.
  void share(int fd) { shared_fds_.push_back(fd); }
  /// With a server, it goes to a keeper of that server's. Throws SystemError if none can be
  /// started.
  void launch(const protocol::Launch& launch, ForkServer* server);
  /// Lets this child live. Its keepers take no more attempts once it has exited.
  void add_server(pid_t pid, std::function<void(const os::Reaped&)> on_exit);
  /// Whether a keeper of that server's has an attempt.
  [[nodiscard]] bool is_busy(pid_t server) const;
  /// A keeper that does not end its attempt in time is killed.
  void stop(const protocol::Stop& stop);
  /// Lets idle keepers exit, since each holds a process and a descriptor.
  void drop_idle();
  void renew(const protocol::Renewal& renewal);
  void pause_reading(bool paused);
  /// Every keeper stops its attempt and exits, unheard.
  void dismiss();

  /// Call on SIGCHLD.
  void reap();
  /// After `dismiss`: whether every descendant has gone.
  [[nodiscard]] bool all_gone() const { return all_gone_; }

 private:
  struct Keeper {
    pid_t pid = 0;  // 0 until one that a server makes has introduced itself
    pid_t server = 0;
    bool is_spent = false;
    std::optional<WorkerId> worker;
    Seconds overdue_at = kNever;
    protocol::Decoder<protocol::ToDriver> decoder;
    std::unique_ptr<os::Stream> stream;
  };

  Keeper& start_keeper(ForkServer* server);
  void on_server_exit(const os::Reaped& exit);
  void drop_spent();
  void kill_overdue();
  void kill(Keeper& keeper);
  void on_data(Keeper& keeper, std::string_view bytes);
  void on_death(Keeper& keeper);
  static void send(Keeper& keeper, const protocol::ToAgent& message);

  os::Loop& loop_;
  std::function<void(const protocol::ToDriver&)> on_message_;
  os::Timer overdue_;
  Seconds grace_ = 0;
  Seconds all_overdue_at_ = kNever;
  std::vector<int> shared_fds_;
  std::list<Keeper> keepers_;
  std::vector<Keeper*> idle_;
  std::map<WorkerId, Keeper*> busy_;
  std::map<pid_t, std::function<void(const os::Reaped&)>> servers_;
  std::vector<pid_t> living_;   // keepers and servers not yet reaped or given up for dead
  std::vector<WorkerId> lost_;  // whose processes may still be dying
  bool orphans_possible_ = false;
  bool paused_ = false;
  bool dismissed_ = false;
  bool all_gone_ = false;
};

}  // namespace winnow::agent
