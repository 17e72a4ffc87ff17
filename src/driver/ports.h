// Where a driver's effects go.
#pragma once

#include "base/ledger.h"
#include "base/progress.h"
#include "config/pool.h"
#include "protocol/messages.h"
#include "search/advisor.h"

namespace winnow::driver {

/// What comes of these calls returns to the driver as NodeEvents, never from inside them.
class Agents {
 public:
  virtual ~Agents() = default;
  /// For a new node, or one that is Gone.
  virtual void request(NodeId node, config::Seat seat) = 0;
  virtual void send(NodeId node, protocol::ToAgent message) = 0;
  /// Cancels the request, or gives the node back. One that is shunned should not come again.
  virtual void release(NodeId node, bool shun) = 0;
};

struct Ports {
  Ledger& ledger;
  Agents& agents;
  Observer& observer;
  /// For a model's jobs. After each, the driver must be advanced. If empty, they run at once.
  search::Executor executor{};
};

}  // namespace winnow::driver
