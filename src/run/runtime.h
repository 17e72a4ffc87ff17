// Owns the event loop, with the pools and the signals that feed it. It exists before the driver
// does, so that what the hosts offer can be checked before anything is written.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/pool.h"
#include "os/capture.h"
#include "pool/pool.h"

namespace winnow::run {

class Runtime {
 public:
  /// Holds what a host has said so far.
  struct HostReply {
    std::optional<protocol::Joined> joined;
    std::string failure;

    [[nodiscard]] bool has_arrived() const { return joined || !failure.empty(); }
  };

  /// Waits are cut short at `deadline`, by an Error with the exit code of a time limit.
  explicit Runtime(Seconds deadline = kNever);
  /// Releases all nodes, and waits a moment for them.
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Requests those hosts, as the nodes from 0 on. Throws SystemError.
  void connect(pool::Pools::Options options, const std::vector<config::HostRef>& hosts);
  [[nodiscard]] const std::vector<HostReply>& replies() const { return replies_; }

  // Unless a listener is attached, a signal or the deadline makes these three throw an Error.
  void wait(const std::function<bool()>& done, Seconds until = kNever);
  void pause(Seconds duration);
  os::Captured capture(const std::vector<std::string>& argv, std::string_view input = "");
  void clear_deadline() { deadline_ = kNever; }

  /// Sends all events and signals to these callbacks, starting with those that have come already.
  void attach(pool::Pools::Listener listener, std::function<void(int)> on_signal);
  void detach();

  os::Loop& loop() { return loop_; }
  /// Returns null before `connect`.
  pool::Pools* pools() { return pools_ ? &*pools_ : nullptr; }

 private:
  void buffer_event(NodeId node, protocol::NodeEvent event);

  os::Loop loop_;
  os::Signals signals_;
  os::Timer timer_{loop_, [] {}};
  Seconds deadline_;
  pool::Pools::Listener listener_;
  std::function<void(int)> on_signal_;
  std::vector<std::pair<NodeId, protocol::NodeEvent>> early_events_;
  std::vector<HostReply> replies_;
  std::optional<int> signal_;
  std::optional<pool::Pools> pools_;
};

}  // namespace winnow::run
