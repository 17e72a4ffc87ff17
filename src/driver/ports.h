// Where a driver's effects go.
#pragma once

#include "config/pool.h"
#include "model/status.h"
#include "model/trial_store.h"
#include "protocol/node_events.h"
#include "search/advisor.h"

namespace winnow::driver {

/// What comes of these calls returns to the driver as NodeEvents, never from inside them.
class Agents {
 public:
  virtual ~Agents() = default;
  /// For a new node, or one that is Gone.
  virtual void request(NodeId node, config::HostRef seat) = 0;
  virtual void send(NodeId node, protocol::NodeCommand message) = 0;
  /// Cancels the request, or gives the node back. One that is shunned should not come again.
  virtual void release(NodeId node, bool shun) = 0;
};

struct Ports {
  TrialStore& ledger;
  Agents& agents;
  Observer& observer;
  /// For a model's jobs. After each, the driver must be advanced. If empty, they run at once.
  search::Executor executor{};
};

}  // namespace winnow::driver
