// Provides the nodes of all of a sweep's pools, each as a conversation with an agent. It only does
// as it is told: what to ask for, and when to try again, is the driver's decision.
//
// Calls return at once; what comes of them reaches the listener from the event loop.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pool/allocation_log.h"
#include "pool/engine.h"

namespace winnow::pool {

class Pools final : private Requester {
 public:
  struct Options {
    std::vector<EngineSettings> engines;
    protocol::HardwareQuery survey;
    LocalPaths home;
    Seconds grace = 0;
    std::string version;
  };
  using Listener = std::function<void(NodeId, protocol::NodeEvent)>;

  /// Throws SystemError.
  Pools(os::Loop& loop, Options options, Listener listener);
  ~Pools() override;
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  /// Call once the sweep directory is ours, and before any Setup or request to an elastic pool.
  /// `allocations` must outlive this. Throws SystemError.
  void open(AllocationLog& allocations);

  /// `host` counts within a pool that has hosts. The node's last request must be Gone.
  void request(NodeId node, std::size_t pool, std::size_t host);
  /// Queues a message; `flush` sends what is queued.
  void send(NodeId node, protocol::NodeCommand message);
  void flush();
  /// Cancels the request, or lets the agent go.
  void release(NodeId node, bool shun);
  /// All of them, or only those whose agent has not answered.
  void release_all(bool only_pending);
  /// Whether all that was released has been given back.
  [[nodiscard]] bool is_settled() const { return parting_ == 0; }
  /// Notes in the holdings that no lease will be renewed any more.
  void close();

 private:
  struct Request {
    NodeId node;
    std::size_t pool = 0;
    const Host* host = nullptr;
    std::unique_ptr<Connection> connection{};
    std::string lock{};  // a host's, once it is ready
    Seconds lease_expires_at = kNever;
    bool released = false;
    bool shunned = false;
    bool disposing = false;
    bool disposed = false;
    bool gone = false;
  };

  void connect(Ticket ticket, const Route& route) override;
  void report(Ticket ticket, protocol::NodeEvent event) override;
  void fail(Ticket ticket, const std::string& why) override;
  void on_disposed(Ticket ticket) override;

  void on_message(Ticket ticket, protocol::ToDriver message);
  void on_gone(Ticket ticket, protocol::Gone gone);
  void forget_if_over(Ticket ticket);
  protocol::Remote remote_of(Ticket ticket);
  void hold(const Request& request);
  [[nodiscard]] Ticket ticket_of(NodeId node) const { return tickets_.at(node.index()); }
  [[nodiscard]] const EngineSettings& settings_of(const Request& request) const {
    return options_.engines[request.pool];
  }

  os::Loop& loop_;
  Options options_;
  Listener listener_;
  std::optional<Binary> binary_;
  AllocationLog* allocations_ = nullptr;
  std::vector<std::string> groups_;  // by pool: the name of its jobs or pods
  std::vector<bool> held_;           // by pool: whether that is among the holdings
  std::vector<std::unique_ptr<Engine>> engines_;
  std::map<Ticket, Request> requests_;
  std::vector<Ticket> tickets_;  // by node: its latest
  Ticket last_ticket_ = 0;
  std::vector<Ticket> unflushed_;
  std::vector<std::pair<Ticket, std::string>> failures_;
  os::Timer tell_failures_;
  std::int64_t parting_ = 0;
  Seconds elastic_lease_expires_at_ = 0;  // of the nodes that went with trials on them
};

}  // namespace winnow::pool
