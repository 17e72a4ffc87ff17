// Carries an agent's messages to and from its driver, over one connection after another.
//
// An agent that holds trials has lost the ssh session that started it. The agent of the next
// session finds its socket, and from then on only copies bytes between that and the driver.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "os/loop.h"
#include "protocol/codec.h"

namespace winnow::agent {

class DriverLink {
 public:
  struct Callbacks {
    std::function<void(protocol::ToAgent&)> on_message;
    std::function<void()> on_end;
    std::function<void()> on_drained;
  };

  DriverLink(os::Loop& loop, Callbacks callbacks) : loop_(loop), callbacks_(std::move(callbacks)) {}

  /// Without `out`, it writes to `in`.
  void connect(os::Fd in, os::Fd out = {});
  /// Until the next connection, what is sent is dropped.
  void disconnect();
  [[nodiscard]] bool is_connected() const { return stream_.has_value(); }

  /// Queues a message; `flush` sends what is queued.
  void send(const protocol::ToDriver& message);
  void flush();
  [[nodiscard]] std::size_t backlog() const;
  /// While it is paused, messages that have come wait.
  void pause(bool paused);

  /// Offers the connection to the agent at that socket. If that takes it, `on_taken` runs, and no
  /// other callback but `on_end` does again.
  void offer(os::Fd socket, const protocol::Setup& setup, std::function<void()> on_taken);

 private:
  void on_data(std::string_view bytes);
  void deliver();
  void on_holder_data(std::string_view bytes);

  os::Loop& loop_;
  Callbacks callbacks_;
  os::Timer deliver_{loop_, [this] { deliver(); }};
  std::optional<os::Stream> stream_;
  protocol::Decoder<protocol::ToAgent> decoder_;
  std::string outbox_;
  bool is_paused_ = false;
  std::optional<os::Stream> holder_;
  std::function<void()> on_taken_;
  bool is_relaying_ = false;
};

}  // namespace winnow::agent
