// Connects a driver to the real world: the clock, the pool, signals, `winnow stop` and the console.
#pragma once

#include <optional>
#include <string>

#include "cli/link.h"
#include "cli/own_log.h"
#include "cli/sideline.h"
#include "driver/driver.h"
#include "report/console.h"
#include "store/glance.h"
#include "store/owner.h"

namespace winnow::cli {

class Runner final : private driver::Agents, private Observer {
 public:
  struct Parts {
    const config::Sweep& sweep;
    Link& link;
    store::Owner& owner;
    Ledger& ledger;
    report::Console& console;
    OwnLog& log;
  };

  Runner(Parts parts, const driver::Start& start);
  ~Runner() override { parts_.link.detach(); }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  driver::Verdict run();
  [[nodiscard]] Counts counts() const { return driver_.progress(0).counts; }
  [[nodiscard]] bool must_leave() const { return driver_.must_leave(); }

 private:
  void request(NodeId node, config::Seat seat) override;
  void send(NodeId node, protocol::ToAgent message) override;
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
  os::Alarm advance_;
  os::Alarm progress_;
  os::Alarm poll_requests_;
  std::optional<os::Stream> request_events_;
  std::optional<Sideline> sideline_;
  std::string gist_;  // as JSON
  store::Glance glance_;
  std::string view_trouble_;
  bool progressed_ = false;
  bool signalled_ = false;
  bool signalled_in_this_pass_ = false;
};

}  // namespace winnow::cli
