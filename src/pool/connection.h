// The conversation with one agent, over the streams of the command that reaches it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/command.h"
#include "pool/bootstrap.h"
#include "pool/file_transfer.h"
#include "protocol/codec.h"
#include "protocol/node_events.h"

namespace winnow::pool {

/// How to reach a node.
struct Route {
  std::vector<std::string> argv;  // starts a shell there; empty for this machine
  bool is_queued = false;         // it may take any time to answer
};

/// From the last renewal of a node's lease until its trials are certainly dead.
Seconds lease_term(const EngineSettings& settings, Seconds grace);

class Connection {
 public:
  struct Options {
    const EngineSettings& settings;
    const Binary* binary;  // null for this machine
    const LocalPaths& home;
    protocol::HardwareQuery survey;
    Seconds grace;
  };

  /// Only `on_exit` may destroy the connection.
  struct Callbacks {
    std::function<void(std::string_view)> on_complaint;  // with the end of the standard error
    std::function<void(const Cue&)> on_cue;
    std::function<void()> before_renewal;
    std::function<void(protocol::ToDriver)> on_message;  // the first is a Welcome
    /// Once: nothing more will be heard. After `hang_up`, that is when the command has exited.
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
  /// The agent stops any trial that it has, and exits.
  void hang_up();
  /// The same, but it is gone at once, for this reason.
  void lose(const std::string& why);
  [[nodiscard]] bool has_joined() const { return joined_; }
  [[nodiscard]] bool has_workers() const { return !workers_.empty(); }

 private:
  void on_output(std::string_view bytes);
  void on(const Cue& cue);
  void on(protocol::ToDriver message);
  void note(const protocol::Stop& stop);
  void greet();
  void expect(Seconds patience, const char* what);
  void on_alarm();
  void on_end();
  void tell_gone();
  [[nodiscard]] Seconds lease_expires_at() const;

  Options options_;
  Callbacks callbacks_;
  os::Timer alarm_;
  os::Timer pump_;
  FileTransfer transfer_;
  os::Command command_;
  std::optional<CueReader> cues_;  // until the agent starts
  std::string_view unsent_binary_;
  protocol::Decoder<protocol::ToDriver> decoder_;
  std::string outbox_;
  std::map<WorkerId, Seconds> workers_;  // Each should have ended by this time.
  Seconds deadline_ = kNever;  // for a sign of life; after hanging up, for the command to exit
  std::string overdue_;        // what it means if that passes
  Seconds renewed_at_ = 0;
  std::string why_;
  bool joined_ = false;
  bool hung_up_ = false;
  bool terminated_ = false;
  bool gone_ = false;
};

}  // namespace winnow::pool
