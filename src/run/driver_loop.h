// Connects a driver to the real world: the clock, the pool, signals, `winnow stop` and the console.
#pragma once

#include <optional>
#include <string>

#include "driver/driver.h"
#include "os/background_executor.h"
#include "run/run_log.h"
#include "run/runtime.h"
#include "store/live_snapshot.h"
#include "store/sweep_lock.h"
#include "terminal/console.h"

namespace winnow::run {

class DriverLoop final : private driver::Agents, private Observer {
 public:
  struct Parts {
    const config::Sweep& sweep;
    Runtime& runtime;
    store::SweepLock& lock;
    TrialStore& ledger;
    terminal::Console& console;
    RunLog& log;
  };

  DriverLoop(Parts parts, const driver::Start& start);
  ~DriverLoop() override { parts_.runtime.detach(); }
  DriverLoop(const DriverLoop&) = delete;
  DriverLoop& operator=(const DriverLoop&) = delete;

  driver::ExitStatus run();
  [[nodiscard]] Counts counts() const { return driver_.progress(0).counts; }
  [[nodiscard]] bool must_leave() const { return driver_.must_leave(); }

 private:
  void request(NodeId node, config::HostRef seat) override;
  void send(NodeId node, protocol::NodeCommand message) override;
  void release(NodeId node, bool shun) override;

  void notice(const std::string& line) override;
  void trace(const std::string& line) override { parts_.log.write(line); }
  void failure(const Failure& failure) override;
  void status(std::string json) override;

  void run_aside(std::function<void()> job);
  void on_signal(int signal);
  void watch_requests();
  void take_requests();
  void advance();
  void show_progress();
  std::vector<std::string> draw_view(const os::Terminal& terminal);

  Parts parts_;
  driver::Driver driver_;
  os::Timer advance_;
  os::Timer progress_;
  os::Timer poll_requests_;
  std::optional<os::Stream> request_events_;
  std::optional<os::BackgroundExecutor> background_;
  std::string gist_;  // as JSON
  store::LiveSnapshot snapshot_;
  std::string view_trouble_;
  bool progressed_ = false;
  bool signalled_ = false;
  bool signalled_in_this_pass_ = false;
};

}  // namespace winnow::run
