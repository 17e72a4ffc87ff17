// Runs the commands of [hooks], each with an event on its standard input.
//
// Nothing waits for a hook, and none is ever killed. Each runs once at a time, and once a second at
// most. Of the events that come meanwhile it gets the latest, with their count.
#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "run/load_sweep.h"

namespace winnow::run {

class Hooks {
 public:
  /// `loaded` must outlive this, and may be edited meanwhile.
  Hooks(const LoadedSweep& loaded, std::function<void(const std::string&)> warn)
      : loaded_(loaded), warn_(std::move(warn)) {}

  [[nodiscard]] bool has(config::Hook hook) const;
  void tell(config::Hook hook, Table event);
  /// Starts what is due. Returns when to call it again.
  Seconds advance(Seconds now);
  /// Starts all that are yet to be told, `on_end` last, and gives them until the deadline to end.
  void finish(Seconds deadline);

 private:
  struct State {
    pid_t pid = 0;
    Table event;
    std::int64_t count = 0;  // The event stands for this many.
    Seconds not_before = 0;
    bool has_warned = false;
  };

  void start(std::size_t hook, Seconds now);
  void reap(std::size_t hook);
  void warn(std::size_t hook, const std::string& what);
  [[nodiscard]] std::string log_path() const { return loaded_.paths.logs() + "/hooks.log"; }

  const LoadedSweep& loaded_;
  std::function<void(const std::string&)> warn_;
  std::array<State, kNames<config::Hook>.size()> states_;
};

}  // namespace winnow::run
