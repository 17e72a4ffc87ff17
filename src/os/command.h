// Another program with pipes to all three of its streams, run from the event loop. It has a session
// of its own, so Ctrl-C does not reach it and it cannot ask anything at the terminal.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/loop.h"

namespace winnow::os {

class Command {
 public:
  /// Only `on_end` may destroy the command. The others may be empty.
  struct Callbacks {
    std::function<void(std::string_view)> on_output{};
    std::function<void()> on_complaint{};  // `complaints` has grown
    std::function<void()> on_drained{};
    /// Once, when it has exited and its output has been read. It is told whether it exited 0.
    std::function<void(bool)> on_end{};
  };
  /// A program that cannot be started ends at once, with the reason as its complaint. One that
  /// `dies_with_parent` is also killed when the command is destroyed.
  Command(Loop& loop, const Program& program, Callbacks callbacks);
  ~Command();
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  void write(std::string_view bytes);
  [[nodiscard]] std::size_t backlog() const { return stream_ ? stream_->backlog() : 0; }
  /// Ends its input once all that was written has gone.
  void end_input();
  /// The same, dropping what has not.
  void cut_input();
  void signal(int signal);
  /// The end of its standard error.
  [[nodiscard]] const std::string& complaints() const { return complaints_; }
  void forget_complaints() { complaints_.clear(); }

 private:
  void start(Loop& loop, Program program);
  void on_complaint(std::string_view bytes);
  void on_drained();
  void on_stream_end();
  void on_exit(bool succeeded);
  void finish();

  Callbacks callbacks_;
  bool ends_with_us_;
  Timer finish_;
  std::optional<Child> child_;
  std::optional<Stream> stream_;
  std::optional<Stream> errors_;
  std::string complaints_;
  int open_streams_ = 2;
  Seconds heard_at_ = 0;
  std::optional<bool> succeeded_;
  bool input_ends_ = false;
  bool finished_ = false;
};

}  // namespace winnow::os
