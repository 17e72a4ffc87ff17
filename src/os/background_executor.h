// Runs jobs on a thread of their own, one after another, and tells the event loop after each.
#pragma once

#include <functional>

#include "os/loop.h"

namespace winnow::os {

class BackgroundExecutor : Waiter<struct ExecutorState> {
 public:
  /// `on_done` runs on the event loop, once for each job.
  BackgroundExecutor(Loop& loop, std::function<void()> on_done);
  /// Waits for the job that is running, and drops those that have not started.
  ~BackgroundExecutor();

  /// The job must not throw.
  void run(std::function<void()> job);
};

}  // namespace winnow::os
