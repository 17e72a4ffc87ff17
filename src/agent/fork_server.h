// A fork server imports a Python function, and then starts keepers whose trials are its forks.
//
// Its stdin is a socket, on which it sends one reply, ending in a NUL: "ready ", "fresh " and why
// its forks would be unsafe, or "failed " and what went wrong. Unless it is ready, it then exits.
// Each byte sent to it carries descriptors for one new keeper. It exits when the socket closes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "os/loop.h"
#include "os/process_tree.h"
#include "protocol/messages.h"

namespace winnow::agent {

class ForkServer {
 public:
  struct ExitReason {
    enum class Kind : std::uint8_t { kNotForkable, kImportFailed, kKilled };
    Kind kind = Kind::kImportFailed;
    std::string text;
  };

  /// The caller must reap the process. Throws SystemError.
  ForkServer(os::Loop& loop, const protocol::Function& function, std::function<void()> on_ready);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_ready() const {
    return reply_.ends_with('\0') && reply_.starts_with("ready ");
  }
  [[nodiscard]] Seconds started_at() const { return started_at_; }
  /// Returns the end of what the server has printed.
  const std::string& output();

  /// Returns false if the server is gone. The new keeper talks to the agent over the first
  /// descriptor, and keeps the others open.
  [[nodiscard]] bool ask_for_keeper(std::span<const int> fds) const;
  /// Kills the server. One that has replied gets a moment to clean up first.
  void dismiss();
  ExitReason explain_exit(const os::Reaped& exit);

 private:
  void on_reply(std::string_view bytes);
  void on_output(std::string_view bytes);

  std::function<void()> on_ready_;
  Seconds started_at_;
  pid_t pid_ = 0;
  int socket_fd_ = -1;  // The streams own these two descriptors.
  int output_fd_ = -1;
  std::optional<os::Stream> socket_;
  std::optional<os::Stream> pipe_;
  os::Timer kill_;
  std::string reply_;
  std::string output_;
};

}  // namespace winnow::agent
