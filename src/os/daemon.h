// Moves a command into the background in two steps, so that it can still fail in the foreground.
#pragma once

#include <variant>

#include "os/fd.h"

namespace winnow::os {

class Daemon {
 public:
  /// Forks this single-threaded process. The copy gets a session of its own, and the Daemon. The
  /// original passes signals on until that has detached or ended, and then gets its exit code.
  static std::variant<Daemon, int> start();

  /// Lets the original exit 0, and puts /dev/null in place of the standard streams.
  void detach(bool keeps_output);
  [[nodiscard]] bool is_detached() const { return !original_; }

 private:
  explicit Daemon(Fd original) : original_(std::move(original)) {}

  Fd original_;
};

}  // namespace winnow::os
