// A remote agent's right to run trials. A partition delivers no end of file, so the right lapses
// unless the driver keeps answering.
#pragma once

#include <functional>

#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::agent {

class Lease {
 public:
  struct Callbacks {
    std::function<void(const protocol::Ping&)> ping;
    std::function<void()> on_expired;  // once; it is never renewed after that
  };

  /// It also expires if `begin` is not called in time.
  Lease(os::Loop& loop, Seconds term, Callbacks callbacks);

  /// Call before the first trial.
  void begin();
  /// False if it is too late.
  bool renew(const protocol::Pong& pong);
  /// Does what is due, which otherwise happens from the loop.
  void check();
  [[nodiscard]] Seconds ends() const { return ends_; }

 private:
  Seconds term_;
  Callbacks callbacks_;
  os::Timer alarm_;
  Seconds ends_;
  Seconds ping_at_ = kNever;
  bool expired_ = false;
};

}  // namespace winnow::agent
