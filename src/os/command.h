// Runs a helper program, such as ssh or nvidia-smi, from the event loop, with pipes to all three of
// its streams. Boost.Process launches it and waits for it. Trials use os/spawn.h instead.
//
// The program has a session of its own, so Ctrl-C does not reach it and it cannot prompt at the
// terminal. It starts with default signal handling and the limit on open files that we were given.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/loop.h"

namespace winnow::os {

struct CommandSpec {
  std::vector<std::string> argv;
  std::string executable{};  // If this is empty, `argv[0]` is looked up on PATH.
  std::string workdir{};     // If this is empty, ours is used.
  bool dies_with_parent = false;
};

class Command : Waiter<struct ChildState> {
 public:
  /// Any callback may be empty. Only `on_end` may destroy the command.
  struct Callbacks {
    std::function<void(std::string_view)> on_output{};
    std::function<void()> on_stderr{};  // This runs when `stderr_tail` has grown.
    std::function<void()> on_drained{};
    /// Runs once, when the program has exited and its output has been read. It is told whether the
    /// program exited 0.
    std::function<void(bool)> on_end{};
  };
  /// A program that cannot be started ends at once, with the reason in `stderr_tail`.
  Command(Loop& loop, const CommandSpec& spec, Callbacks callbacks);
  /// Kills the program's process group if it `dies_with_parent`, and otherwise leaves it running.
  ~Command();

  void write(std::string_view bytes);
  [[nodiscard]] std::size_t backlog() const { return stream_ ? stream_->backlog() : 0; }
  /// Closes the program's input, and drops any backlog.
  void close_input();
  /// Does nothing once the program has exited.
  void signal(int signal);
  [[nodiscard]] bool was_started() const;
  [[nodiscard]] const std::string& stderr_tail() const { return stderr_tail_; }
  void clear_stderr_tail() { stderr_tail_.clear(); }

 private:
  void start(Loop& loop, const CommandSpec& spec);
  void on_stderr(std::string_view bytes);
  void on_stream_end();
  void on_exit(bool succeeded);
  void finish();

  Callbacks callbacks_;
  Timer finish_;
  std::optional<Stream> stream_;
  std::optional<Stream> errors_;
  std::string stderr_tail_;
  int open_streams_ = 0;
  Seconds linger_until_ = 0;
  std::optional<bool> succeeded_;  // This is set when the program exits.
};

}  // namespace winnow::os
