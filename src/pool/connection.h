// Exchanges messages with one agent, over the streams of the command that reaches it.
#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "os/command.h"
#include "pool/bootstrap.h"
#include "pool/file_transfer.h"
#include "pool/project_sync.h"
#include "protocol/codec.h"
#include "protocol/node_events.h"

namespace winnow::pool {

/// Says how to reach a node.
struct Route {
  std::vector<std::string> argv;  // This starts a shell there, or is empty for this machine.
  bool is_queued = false;         // The command may take any time to answer.
};

/// Returns the time from the last renewal of a node's lease until its trials are certainly dead or
/// suspended.
Seconds lease_term(const EngineSettings& settings, Seconds grace);

class Connection {
 public:
  struct Options {
    const EngineSettings& settings;
    const Binary* binary;  // This is null for this machine.
    const LocalPaths& paths;
    protocol::HardwareQuery hardware_query;
    Seconds grace;
    const SyncPlan* sync;  // This is null unless the pool has `sync`.
  };

  /// Only `on_exit` may destroy the connection.
  struct Callbacks {
    std::function<void(std::string_view)> on_stderr;  // This gets the tail of standard error.
    std::function<void(const BootstrapMarker&)> on_marker;
    std::function<void()> before_renewal;
    std::function<void(protocol::ToDriver)> on_message;  // The first message is a Welcome.
    /// Runs once, when no more messages will come. After `close`, that is at the command's exit.
    std::function<void(protocol::Gone)> on_gone;
    std::function<void()> on_exit;
  };

  Connection(os::Loop& loop, const Route& route, Options options, Callbacks callbacks);
  /// Sends SIGTERM to a remote command that is still there.
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Queues a message; `flush` sends what is queued.
  void send(protocol::ToAgent message);
  void flush();
  /// Has the agent stop any trial that it has, and exit.
  void close();
  /// Closes the connection, and reports the node as gone at once, for this reason. An agent that
  /// holds trials keeps them.
  void abort(const std::string& why);
  [[nodiscard]] bool has_joined() const {
    return state_ == State::kJoined || state_ == State::kClosing;
  }

 private:
  enum class State : std::uint8_t {
    kBootstrapping,  // The node's shell runs the bootstrap script.
    kGreeting,       // The agent has started, and its Welcome is still to come.
    kJoined,
    kClosing,     // It was closed after joining. Files and the ends of trials are still read.
    kCancelling,  // It was closed before joining.
    kGone,        // `on_gone` has run, though the command may not have exited.
  };

  [[nodiscard]] bool is_open() const { return state_ <= State::kJoined; }
  [[nodiscard]] bool is_local() const { return options_.binary == nullptr; }
  [[nodiscard]] bool may_hold() const { return options_.settings.hold > 0; }
  [[nodiscard]] Seconds longest_silence() const;
  void on_output(std::string_view bytes);
  void on_marker(const BootstrapMarker& marker);
  void on_message(protocol::ToDriver message);
  void on_worker_end(const protocol::Ended& ended);
  void on_stop(const protocol::Stop& stop);
  void greet();
  void set_timeout(Seconds timeout, const char* what);
  void on_timer();
  void on_end(bool succeeded);
  void shut();
  void report_gone();
  [[nodiscard]] Seconds lease_expires_at() const;

  Options options_;
  Callbacks callbacks_;
  State state_ = State::kBootstrapping;
  os::Timer timer_;
  os::Timer flush_;
  FileTransfer transfer_;
  os::Command command_;
  MarkerReader markers_;
  std::string_view unsent_binary_;
  std::optional<ProjectSync> sync_;
  std::vector<protocol::Warning> early_warnings_;  // These wait for the Welcome.
  protocol::Decoder<protocol::ToDriver> decoder_;
  std::string outbox_;
  std::map<WorkerId, Seconds> workers_;  // Each should have ended by this time.
  bool has_had_trials_ = false;  // An agent that may hold them does so until it is released.
  bool was_released_ = false;
  // While the connection is open, silence until the deadline aborts it with `timeout_reason_`. Once
  // it is closed, a command that is still there at the deadline gets `next_signal_`.
  Seconds deadline_ = kNever;
  std::string timeout_reason_;
  int next_signal_ = SIGTERM;
  Seconds renewed_at_ = 0;
  std::string failure_;
};

}  // namespace winnow::pool
