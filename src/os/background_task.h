// Work that would stall the event loop, done on a thread of its own.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/units.h"

namespace winnow::os {

class BackgroundTask {
 public:
  /// `work` runs `delay` after a request, and must not throw. It returns whether to run again.
  BackgroundTask(Seconds delay, std::function<bool()> work);

  /// Requests that come before the work starts are served together.
  void request();

 private:
  void run(const std::stop_token& stop);

  Seconds delay_;
  std::function<bool()> work_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool requested_ = false;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace winnow::os
