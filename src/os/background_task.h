// Repeats one piece of work that would stall the event loop, on a thread of its own.
#pragma once

#include <functional>
#include <memory>

#include "base/units.h"

namespace winnow::os {

class BackgroundTask {
 public:
  /// `work` runs `delay` after a request, and must not throw. It returns whether to run again.
  BackgroundTask(Seconds delay, std::function<bool()> work);
  /// Waits for work that has started, and drops a request that has not.
  ~BackgroundTask();

  /// Requests that come before the work starts lead to a single run. Any thread may call this.
  void request();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace winnow::os
