// Keeps launches waiting while the node is out of descriptors or processes.
//
// After a shortage no more trials run at once than did then. That limit doubles now and then, in
// case the cause has passed. Only a node that cannot start one trial for a minute fails it.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "os/loop.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class LaunchQueue {
 public:
  struct Callbacks {
    /// It may throw SystemError. After a ShortageError, the launch is tried again later.
    std::function<void(protocol::Assignment&)> start;
    std::function<void(protocol::Ended)> give_up;
    /// It gets the cause of a shortage, or empty text once no launch waits.
    std::function<void(const std::string&)> on_shortage;
  };

  LaunchQueue(os::Loop& loop, Callbacks callbacks);

  void add(protocol::Assignment assignment);
  /// Ends a launch that is still waiting.
  void stop(WorkerId worker);
  /// Call this for each end that a keeper reports. A trial that could not fork while others ran
  /// beside it gets the ending kShortage.
  void on_end(protocol::Ended& ended);

 private:
  void start_waiting();
  void note_shortage(const std::string& cause, std::size_t max_running);
  [[nodiscard]] bool should_give_up() const;

  Callbacks callbacks_;
  os::Timer retry_;
  std::deque<protocol::Assignment> waiting_;
  std::map<WorkerId, bool> running_;  // The flag says whether another worker has run beside it.
  std::size_t max_running_ = std::numeric_limits<std::size_t>::max();
  Seconds raise_limit_at_ = kNever;
  Seconds not_before_ = 0;
  Seconds stuck_since_ = kNever;
  std::string cause_;
  bool shortage_reported_ = false;
};

}  // namespace winnow::agent
