// Turns what happens in a run into JSON objects, for `run --events` and for hooks.
// docs/steering.md lists them.
#pragma once

#include <optional>
#include <string>

#include "driver/trial_event.h"
#include "run/hooks.h"
#include "terminal/buffered_stream.h"

namespace winnow::run {

class Events {
 public:
  /// If it `prints`, each event is a line of standard output.
  Events(const LoadedSweep& loaded, bool prints, std::function<void(const std::string&)> warn);

  void tell(std::string_view name, Table fields, std::optional<config::Hook> hook = std::nullopt);
  void on_trial(const driver::TrialEvent& event);
  /// Returns when to call it again.
  Seconds advance(Seconds now);
  /// Waits for the reader until the deadline, and for hooks a few seconds at most.
  void finish(Seconds deadline);

  [[nodiscard]] bool is_wanted(std::optional<config::Hook> hook) const {
    return out_ || (hook && hooks_.has(*hook));
  }

 private:
  const LoadedSweep& loaded_;
  Hooks hooks_;
  std::optional<terminal::BufferedStream> out_;
  std::int64_t dropped_ = 0;
};

}  // namespace winnow::run
