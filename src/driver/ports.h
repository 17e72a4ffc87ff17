// Where a driver's effects go.
#pragma once

#include <functional>

#include "config/pool.h"
#include "driver/notice.h"
#include "driver/status.h"
#include "driver/trial_event.h"
#include "model/trial_store.h"
#include "protocol/node_events.h"
#include "search/async_model.h"

namespace winnow::driver {

/// What comes of these calls returns to the driver as NodeEvents, never from inside them.
class Agents {
 public:
  virtual ~Agents() = default;
  /// Asks for a new node, or for one that is Gone.
  virtual void request(NodeId node, config::HostRef host) = 0;
  virtual void send(NodeId node, protocol::NodeCommand command) = 0;
  /// Cancels the request, or gives the node back. With `avoid`, it should not come again.
  virtual void release(NodeId node, bool avoid) = 0;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_notice(const Notice& notice) = 0;
  virtual void on_failure(const Failure& failure) = 0;
  virtual void on_example(const protocol::MetricExample& example) = 0;
  /// The run is ending while this many trials are running.
  virtual void on_shutdown(const ExitStatus& status, bool is_draining, std::int64_t running) = 0;
  virtual void on_status(const Status& status) = 0;
};

struct Ports {
  TrialStore& store;
  Agents& agents;
  Observer& observer;
  /// It runs slow jobs, after each of which the driver must be advanced. Without it they run at
  /// once.
  search::Executor executor{};
  /// It returns what the log of the unfinished attempt adds to the store. The executor runs it.
  std::function<std::vector<Change>(const EarlierReports&)> recover_reports{};
  std::function<void(const TrialEvent&)> on_trial{};
};

}  // namespace winnow::driver
