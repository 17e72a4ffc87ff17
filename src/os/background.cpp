// Implements BackgroundExecutor and BackgroundTask, each on an Asio pool of one thread.
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>

#include "os/background_executor.h"
#include "os/background_task.h"

namespace winnow::os {

namespace asio = boost::asio;

// This thread blocks all signals, so that they reach the event loop's thread.
struct BackgroundThread : asio::thread_pool {
  BackgroundThread() : thread_pool(1) {
    asio::post(*this, [] {
      sigset_t all;
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    });
  }

  void stop_and_join() {
    stop();
    join();
  }
};

struct ExecutorState : std::enable_shared_from_this<ExecutorState> {
  ExecutorState(Loop& loop, std::function<void()> callback)
      : loop_work(loop.context().get_executor()), on_done(std::move(callback)) {}

  void close() {
    closed = true;
    thread.stop_and_join();
  }

  asio::executor_work_guard<asio::io_context::executor_type> loop_work;
  std::function<void()> on_done;
  bool closed = false;
  BackgroundThread thread;
};

BackgroundExecutor::BackgroundExecutor(Loop& loop, std::function<void()> on_done)
    : Waiter(std::make_shared<ExecutorState>(loop, std::move(on_done))) {}
BackgroundExecutor::~BackgroundExecutor() = default;

void BackgroundExecutor::run(std::function<void()> job) {
  asio::post(state().thread, [executor = &state(), job = std::move(job)] {
    job();
    asio::post(executor->loop_work.get_executor(), [self = executor->shared_from_this()] {
      if (!self->closed) self->on_done();
    });
  });
}

struct BackgroundTask::State {
  std::chrono::duration<double> delay{};
  std::function<bool()> work;
  std::atomic<bool> requested = false;
  BackgroundThread thread;
  asio::steady_timer timer{thread};  // Only that thread uses the timer.
};

BackgroundTask::BackgroundTask(Seconds delay, std::function<bool()> work)
    : state_(std::make_unique<State>()) {
  state_->delay = std::chrono::duration<double>(delay);
  state_->work = std::move(work);
}

BackgroundTask::~BackgroundTask() {
  state_->thread.stop_and_join();
}

void BackgroundTask::request() {
  if (state_->requested.exchange(true)) return;
  asio::post(state_->thread, [this] {
    state_->timer.expires_after(std::chrono::ceil<std::chrono::nanoseconds>(state_->delay));
    state_->timer.async_wait([this](const boost::system::error_code& /*error*/) {
      state_->requested = false;
      if (state_->work()) request();
    });
  });
}

}  // namespace winnow::os
