// Connects a driver to the real world: the clock, the pool, signals, requests and the console.
#pragma once

#include <optional>
#include <string>

#include "driver/driver.h"
#include "os/background_executor.h"
#include "run/events.h"
#include "run/reporter.h"
#include "run/runtime.h"
#include "run/steering.h"
#include "run/trial_files.h"
#include "store/live_snapshot.h"
#include "store/sweep_lock.h"
#include "terminal/console.h"

namespace winnow::run {

class DriverLoop final : private driver::Agents {
 public:
  struct Parts {
    LoadedSweep& loaded;
    store::ResumeRequest& request;
    const FrozenProject& project;
    Runtime& runtime;
    store::SweepLock& lock;
    store::Writer& writer;
    terminal::Console& console;
    RunLog& log;
    Events& events;
    std::function<void()> on_under_way;  // This runs once; see Driver::is_under_way.
  };

  DriverLoop(Parts parts, const driver::Start& start);
  ~DriverLoop() override { parts_.runtime.detach(); }
  DriverLoop(const DriverLoop&) = delete;
  DriverLoop& operator=(const DriverLoop&) = delete;

  driver::ExitStatus run();
  [[nodiscard]] Counts counts() const { return driver_.progress(0).counts; }
  [[nodiscard]] bool must_leave() const { return driver_.must_leave(); }

 private:
  void request(NodeId node, config::HostRef host) override;
  void send(NodeId node, protocol::NodeCommand command) override;
  void release(NodeId node, bool avoid) override;

  void run_in_background(std::function<void()> job);
  void on_signal(int signal);
  void watch_requests();
  void take_requests();
  store::EditAnswer answer(const Value& request);
  void advance();
  void show_progress();
  std::vector<std::string> draw_view(const os::Terminal& terminal);

  Parts parts_;
  Seconds started_at_;
  Reporter reporter_;
  driver::Driver driver_;
  TrialFiles files_;
  os::Timer advance_;
  os::Timer progress_;
  os::Timer poll_requests_;
  std::optional<os::Stream> request_events_;
  std::optional<os::BackgroundExecutor> background_;
  store::LiveSnapshot snapshot_;
  std::string view_error_;
  bool progressed_ = false;
  bool was_signalled_ = false;
  bool was_signalled_in_this_pass_ = false;
};

}  // namespace winnow::run
