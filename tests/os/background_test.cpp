#include <csignal>
#include <future>

#include "os/background_executor.h"
#include "os/background_task.h"
#include "support/checks.h"

namespace winnow::os {
namespace {

TEST(BackgroundExecutor, RunsJobsInOrderWithSignalsBlocked) {
  Loop loop;
  int done = 0;
  std::vector<int> order;
  sigset_t blocked{};
  BackgroundExecutor executor(loop, [&] { ++done; });
  executor.run([&] { ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked); });
  for (const int job : {1, 2}) executor.run([&order, job] { order.push_back(job); });
  loop.run_until([&] { return done == 3; });
  EXPECT_THAT(order, ElementsAre(1, 2));
  EXPECT_EQ(::sigismember(&blocked, SIGTERM), 1);
}

TEST(BackgroundExecutor, DoesNotCallBackOnceDestroyed) {
  Loop loop;
  std::promise<void> started;
  {
    BackgroundExecutor executor(loop, [] { ADD_FAILURE(); });
    executor.run([&] { started.set_value(); });
    started.get_future().wait();
  }
  bool drained = false;
  Timer timer(loop, [&] { drained = true; });
  timer.fire_soon();
  loop.run_until([&] { return drained; });
}

TEST(BackgroundTask, RunsAgainWhenItsWorkAsks) {
  int runs = 0;
  std::promise<void> finished;
  BackgroundTask task(0.001, [&] {
    if (++runs < 3) return true;
    finished.set_value();
    return false;
  });
  task.request();
  finished.get_future().wait();
  EXPECT_EQ(runs, 3);
}

TEST(BackgroundTask, DestructionDoesNotWaitOutTheDelay) {
  BackgroundTask task(1000, [] {
    ADD_FAILURE();
    return false;
  });
  task.request();
}

}  // namespace
}  // namespace winnow::os
