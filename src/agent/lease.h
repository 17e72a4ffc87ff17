// A lease is a remote agent's right to run trials. A partition delivers no end of file, so the
// right lapses unless the driver keeps answering.
#pragma once

#include <functional>

#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::agent {

class Lease {
 public:
  /// Calls `on_expired` at most once, and also if `begin` is not called in time.
  Lease(os::Loop& loop, Seconds term, protocol::SendToDriver send,
        std::function<void()> on_expired);

  /// Call this before the first trial.
  void begin();
  /// Returns false if the lease has expired, which is final.
  bool renew(const protocol::Pong& pong);
  /// Expires the lease or sends a Ping, if either is due. The loop also calls it.
  void check();
  [[nodiscard]] Seconds expires_at() const { return expires_at_; }

 private:
  Seconds term_;
  protocol::SendToDriver send_;
  std::function<void()> on_expired_;
  os::Timer timer_;
  Seconds expires_at_;
  Seconds ping_at_ = kNever;
  bool expired_ = false;
};

}  // namespace winnow::agent
