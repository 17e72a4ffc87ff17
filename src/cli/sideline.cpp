#include "cli/sideline.h"

namespace winnow::cli {

Sideline::Sideline(os::Loop& loop, std::function<void()> on_done)
    : Sideline(loop, std::move(on_done), os::make_pipe()) {}

Sideline::Sideline(os::Loop& loop, std::function<void()> on_done, os::Pipe pipe)
    : bell_(std::move(pipe.write)),
      ear_(loop, std::move(pipe.read), os::Fd(),
           {.on_data = [done = std::move(on_done)](std::string_view /*rings*/) { done(); },
            .on_end = [] {},
            .on_drained = {}}) {}

void Sideline::run(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  chore_.request();
}

bool Sideline::work() {
  std::function<void()> job;
  {
    const std::scoped_lock lock(mutex_);
    if (jobs_.empty()) return false;
    job = std::move(jobs_.front());
    jobs_.pop_front();
  }
  job();
  os::write_some(bell_.get(), "!");
  return true;
}

}  // namespace winnow::cli
