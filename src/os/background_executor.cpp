#include "os/background_executor.h"

namespace winnow::os {

BackgroundExecutor::BackgroundExecutor(Loop& loop, std::function<void()> on_done)
    : BackgroundExecutor(loop, std::move(on_done), make_pipe()) {}

BackgroundExecutor::BackgroundExecutor(Loop& loop, std::function<void()> on_done, Pipe pipe)
    : bell_(std::move(pipe.write)),
      ear_(loop, std::move(pipe.read), Fd(),
           {.on_data = [done = std::move(on_done)](std::string_view /*rings*/) { done(); },
            .on_end = [] {},
            .on_drained = {}}) {}

void BackgroundExecutor::run(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  task_.request();
}

bool BackgroundExecutor::work() {
  std::function<void()> job;
  {
    const std::scoped_lock lock(mutex_);
    if (jobs_.empty()) return false;
    job = std::move(jobs_.front());
    jobs_.pop_front();
  }
  job();
  write_some(bell_.get(), "!");
  return true;
}

}  // namespace winnow::os
