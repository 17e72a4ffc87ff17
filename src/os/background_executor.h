// Runs jobs on a thread of their own, one after another, and wakes the event loop after each.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "os/background_task.h"
#include "os/loop.h"

namespace winnow::os {

/// Destroying it waits for the job that is running.
class BackgroundExecutor {
 public:
  BackgroundExecutor(Loop& loop, std::function<void()> on_done);

  /// The job must not throw.
  void run(std::function<void()> job);

 private:
  BackgroundExecutor(Loop& loop, std::function<void()> on_done, Pipe pipe);
  bool work();

  Fd bell_;
  Stream ear_;
  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  BackgroundTask task_{0, [this] { return work(); }};
};

}  // namespace winnow::os
