// Runs a short helper program to its end, and collects its output.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "os/command.h"

namespace winnow::os {

struct Captured {
  std::string output;
  std::string failure;  // This says why the program did not exit 0 in time, or is empty.
  std::optional<std::string> stderr_tail{};  // This is set if the program ran, and ended in time.
};

/// Runs one program at a time from the event loop. Destroying this kills the program.
class AsyncCapture {
 public:
  using Callback = std::function<void(const Captured&)>;

  explicit AsyncCapture(Loop& loop) : loop_(loop) {}

  /// The program reads `input`, and is killed after `timeout`. `on_done` may start another one, or
  /// destroy this.
  void start(CommandSpec spec, std::string_view input, Seconds timeout, const Callback& on_done);
  [[nodiscard]] bool is_running() const { return command_ != nullptr; }

 private:
  void finish(const Callback& on_done);

  Loop& loop_;
  Captured result_;
  std::unique_ptr<Command> command_;
  std::optional<Timer> timeout_;
};

/// Blocks for `timeout` at most, even if the program cannot be killed. It runs a loop of its own,
/// so a callback of another loop may call it, and so may a child of `fork_child` (see Loop).
Captured capture(const std::vector<std::string>& argv, Seconds timeout,
                 const std::string& workdir = "");

}  // namespace winnow::os
