#include "os/background_task.h"

#include <chrono>
#include <csignal>
#include <utility>

namespace winnow::os {

BackgroundTask::BackgroundTask(Seconds delay, std::function<bool()> work)
    : delay_(delay),
      work_(std::move(work)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void BackgroundTask::request() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(requested_, true)) wake_.notify_one();
}

void BackgroundTask::run(const std::stop_token& stop) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return requested_; })) {
    wake_.wait_for(lock, stop, std::chrono::duration<double>(delay_), [] { return false; });
    if (stop.stop_requested()) return;
    requested_ = false;
    lock.unlock();
    const bool again = work_();
    lock.lock();
    requested_ = requested_ || again;
  }
}

}  // namespace winnow::os
