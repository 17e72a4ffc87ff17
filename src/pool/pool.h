// Provides the nodes of all of a sweep's pools, each as a connection to an agent. It only does
// as it is told: what to ask for, and when to try again, is the driver's decision.
//
// Calls return at once; what comes of them reaches the listener from the event loop.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pool/allocation_log.h"
#include "pool/engine.h"

namespace winnow::pool {

class Pools final : private EngineListener {
 public:
  struct Options {
    std::vector<EngineSettings> engines;
    protocol::HardwareQuery hardware_query;
    LocalPaths paths;
    Seconds grace = 0;
    std::string version;
    std::map<std::size_t, SyncPlan> syncs;  // Each engine with `sync` has one, by its position.
  };
  using Listener = std::function<void(NodeId, protocol::NodeEvent)>;

  /// Throws SystemError.
  Pools(os::Loop& loop, Options options, Listener listener);
  ~Pools() override;
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  /// Call this once the sweep directory is ours, and before any Setup or request to an elastic
  /// pool. `allocations` must outlive this. Where a driver on another host `may_take_over`, local
  /// trials need a lease too. Throws SystemError.
  void open(AllocationLog& allocations, bool may_take_over);

  /// Takes the hosts and the pools that an edit has added after the others. Throws SystemError.
  void extend(Options options);

  /// `host` counts within a pool that has hosts. The node's last request must be Gone.
  void request(NodeId node, std::size_t pool, std::size_t host);
  /// Queues a message; `flush` sends what is queued.
  void send(NodeId node, protocol::NodeCommand message);
  void flush();
  /// Cancels the request, or has the agent exit. An `unhealthy` node is not taken again.
  void release(NodeId node, bool unhealthy);
  /// Releases all nodes, or only those whose agent has not answered.
  void release_all(bool only_pending);
  /// Returns whether a node that was released is not yet back with its engine.
  [[nodiscard]] bool is_releasing() const;
  /// Notes in the allocation log that no lease will be renewed any more.
  void close();

 private:
  struct Pool {
    EngineSettings settings;
    EngineKind kind;
    std::string group;
    const SyncPlan* sync = nullptr;
    std::unique_ptr<Engine> engine{};
    bool is_recorded = false;  // Its group is in the allocation log.
  };

  /// A released node is reported Gone when its engine has it back, and a failed one at once.
  ///
  ///     kActive -> kDisconnecting -> kReleasing -> kEnded
  ///     kActive -> kFailed -> kEnded
  enum class Stage : std::uint8_t { kActive, kDisconnecting, kReleasing, kFailed, kEnded };

  struct Request {
    NodeId node;
    Pool* pool = nullptr;
    std::unique_ptr<Host> host{};  // It is null in an elastic pool.
    Stage stage = Stage::kActive;
    ReleaseReason reason = ReleaseReason::kUnneeded;
    std::unique_ptr<Connection> connection{};
    std::string lock{};  // A host's agent names this once it is ready.
    Seconds lease_expires_at = kNever;
    bool ran_out_of_memory = false;
  };

  void connect(RequestId id, const Route& route) override;
  void report(RequestId id, protocol::NodeEvent event) override;
  void fail(RequestId id, const std::string& why) override;
  void on_released(RequestId id) override;

  void add_pool(EngineSettings settings);
  void make_staging();
  void on_message(RequestId id, protocol::ToDriver message);
  void on_gone(RequestId id, protocol::Gone gone);
  void erase_if_ended(RequestId id);
  [[nodiscard]] protocol::Remote remote_of(const Request& request, bool has_project) const;
  void record(const Request& request);
  /// Runs `work` from the event loop, outside the call that is under way.
  void defer(std::function<void()> work);
  [[nodiscard]] RequestId latest_request(NodeId node) const { return latest_.at(node.index()); }

  os::Loop& loop_;
  Options options_;
  Listener listener_;
  std::optional<Binary> binary_;
  AllocationLog* allocations_ = nullptr;
  bool may_take_over_ = false;
  std::deque<Pool> pools_;
  std::map<RequestId, Request> requests_;
  std::vector<RequestId> latest_;  // This is indexed by node.
  RequestId last_id_ = 0;
  std::vector<RequestId> unflushed_;
  std::vector<std::function<void()>> deferred_;
  os::Timer run_deferred_;
  Seconds elastic_lease_expires_at_ = 0;  // This covers all elastic nodes that went with trials.
};

}  // namespace winnow::pool
