// Provides nodes, each as a conversation with an agent. Calls return at once; what comes of them
// reaches the listener from the event loop.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/ids.h"
#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::pool {

class Listener {
 public:
  virtual ~Listener() = default;

  /// The node's agent has answered, for the first time or after being lost. It awaits a Setup.
  virtual void on_joined(NodeId node, const Hardware& hardware) = 0;
  virtual void on_message(NodeId node, protocol::ToDriver message) = 0;
  /// An agent that had joined has exited without being released, or makes no sense.
  virtual void on_lost(NodeId node, const std::string& why) = 0;
  /// The pool has no node, and will bring none.
  virtual void on_exhausted(const std::string& why) = 0;
};

class Pool {
 public:
  virtual ~Pool() = default;

  /// Queues a message; `flush` sends what is queued.
  virtual void send(NodeId node, const protocol::ToAgent& message) = 0;
  virtual void flush() = 0;
  virtual void pause_reading(bool paused) = 0;
  /// Lets every agent go. Each stops any trial that it still has, and exits.
  virtual void release() = 0;
  /// Whether every agent has exited.
  [[nodiscard]] virtual bool is_empty() const = 0;
};

/// One node: this machine, whose agent is our child. An agent that dies is replaced.
std::unique_ptr<Pool> make_local_pool(os::Loop& loop, protocol::Survey survey, Listener& listener);

}  // namespace winnow::pool
