// Runs jobs on a thread of their own, one after another, and wakes the event loop after each.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "os/chore.h"
#include "os/loop.h"

namespace winnow::cli {

/// Destroying it waits for the job that is running.
class Sideline {
 public:
  Sideline(os::Loop& loop, std::function<void()> on_done);

  /// The job must not throw.
  void run(std::function<void()> job);

 private:
  Sideline(os::Loop& loop, std::function<void()> on_done, os::Pipe pipe);
  bool work();

  os::Fd bell_;
  os::Stream ear_;
  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  os::Chore chore_{0, [this] { return work(); }};
};

}  // namespace winnow::cli
