// Where nodes come from. A pool starts an agent on each, and carries messages to and from it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/ids.h"
#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::pool {

struct Listener {
  std::function<void(NodeId, protocol::ToDriver)> on_message;
  /// The node's agent has exited without being released, or makes no sense.
  std::function<void(NodeId, std::string)> on_lost;
};

class Pool {
 public:
  virtual ~Pool() = default;

  /// Queues a message; `flush` sends what is queued.
  virtual void send(NodeId node, const protocol::ToAgent& message) = 0;
  virtual void flush() = 0;
  /// Lets every agent go. Each stops any trial that it still has, and exits.
  virtual void release() = 0;
  /// Whether every agent has exited.
  [[nodiscard]] virtual bool is_empty() const = 0;
};

inline constexpr NodeId kLocalNode{0};

/// One node: this machine, whose agent is our child. It has been greeted, and awaits a Survey.
std::unique_ptr<Pool> make_local_pool(os::Loop& loop, Listener listener);

}  // namespace winnow::pool
