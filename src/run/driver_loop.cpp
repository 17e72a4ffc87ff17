#include "run/driver_loop.h"

#include <fmt/core.h>

#include <csignal>

#include "base/json.h"
#include "os/disk.h"
#include "os/host.h"
#include "store/stop_requests.h"
#include "terminal/format.h"
#include "terminal/live_view.h"

namespace winnow::run {

constexpr Seconds kReaderInterval = 0.1;

DriverLoop::DriverLoop(Parts parts, const driver::Start& start)
    : parts_(parts),
      driver_(parts.sweep, start,
              {parts.ledger, *this, *this, [this](auto job) { run_aside(std::move(job)); }}),
      advance_(parts.runtime.loop(), [this] { advance(); }),
      progress_(parts.runtime.loop(), [this] { show_progress(); }),
      poll_requests_(parts.runtime.loop(), [this] { take_requests(); }) {}

driver::ExitStatus DriverLoop::run() {
  os::ask_for_quick_wakeups();
  parts_.runtime.attach(
      [this](NodeId node, protocol::NodeEvent event) {
        driver_.on_event(node, std::move(event), os::now());
        advance_.fire_soon();
      },
      [this](int signal) { on_signal(signal); });
  advance();
  if (!driver_.verdict()) watch_requests();
  parts_.runtime.loop().run_until([this] { return driver_.verdict().has_value(); });
  return driver_.verdict().value_or(driver::ExitStatus());
}

void DriverLoop::request(NodeId node, config::HostRef seat) {
  parts_.runtime.pools()->request(node, seat.pool, seat.host);
}

void DriverLoop::send(NodeId node, protocol::NodeCommand message) {
  parts_.runtime.pools()->send(node, std::move(message));
}

void DriverLoop::release(NodeId node, bool shun) {
  parts_.runtime.pools()->release(node, shun);
}

void DriverLoop::notice(const std::string& line) {
  parts_.console.notice(line);
  parts_.log.write(line);
}

void DriverLoop::failure(const Failure& failure) {
  parts_.console.failure(failure, parts_.lock.paths().folder);
  parts_.log.write(
      fmt::format("trial {} failed: {}", failure.worker.attempt.trial.value, failure.why));
}

void DriverLoop::status(std::string json) {
  if (pool::Pools* pools = parts_.runtime.pools())
    pools->flush();  // trials need not wait for the file
  gist_ = json.substr(0, json.find(kAfterGist)) + "}";
  parts_.lock.publish(std::move(json));
  progressed_ = true;
}

void DriverLoop::run_aside(std::function<void()> job) {
  if (!background_) background_.emplace(parts_.runtime.loop(), [this] { advance_.fire_soon(); });
  background_->run(std::move(job));
}

void DriverLoop::on_signal(int signal) {
  // `timeout` sends each signal twice: to us, and to our process group.
  if (std::exchange(signalled_in_this_pass_, true)) return;
  if (!std::exchange(signalled_, true)) {
    driver_.stop({kExitSignal + signal, "got " + os::signal_name(signal)});
    if (signal == SIGINT && counts()[State::kRunning] > 0) {
      parts_.console.notice("press Ctrl-C again to kill them at once");
    }
  } else if (signal == SIGINT) {
    driver_.hurry();
  }
  advance_.fire_soon();
}

void DriverLoop::watch_requests() {
  os::Fd events =
      parts_.lock.safe_mode() ? os::Fd() : os::watch_folder(parts_.lock.paths().requests());
  if (events) {
    request_events_.emplace(
        parts_.runtime.loop(), std::move(events), os::Fd(),
        os::Stream::Callbacks{.on_data = [this](std::string_view /*events*/) { take_requests(); },
                              .on_end = [] {},
                              .on_drained = {}});
  }
  take_requests();
}

void DriverLoop::take_requests() {
  constexpr Seconds kPollInterval = 0.5;
  for (const StopRequest& request : store::take_requests(parts_.lock.paths())) {
    driver_.on_request(request);
    advance_.fire_soon();
  }
  if (request_events_) return;
  poll_requests_.fire_by(os::now() + kPollInterval);
  try {
    parts_.lock.check();
  } catch (const StoreError& error) {
    driver_.stop({kExitStore, error.what()});
    advance_.fire_soon();
  }
}

void DriverLoop::advance() {
  signalled_in_this_pass_ = false;
  const Seconds now = os::now();
  const Seconds next = driver_.advance(now);
  if (pool::Pools* pools = parts_.runtime.pools()) pools->flush();
  if (next <= now) {
    advance_.fire_soon();
  } else if (next != kNever) {
    advance_.fire_by(next);
  }
  if (parts_.console.catch_up()) advance_.fire_by(now + kReaderInterval);
  if (const auto due = parts_.console.progress_due(progressed_)) progress_.fire_by(*due);
}

void DriverLoop::show_progress() {
  if (driver_.verdict()) return;
  const auto& objectives = parts_.sweep.objectives;
  const Seconds now = os::now();
  parts_.console.show_progress(
      [&] {
        return terminal::describe_progress(driver_.progress(now),
                                           objectives.empty() ? "" : objectives[0].metric);
      },
      [this](const os::Terminal& terminal) { return draw_view(terminal); }, now);
  progressed_ = false;
  if (const auto due = parts_.console.progress_due(false)) progress_.fire_by(*due);
}

std::vector<std::string> DriverLoop::draw_view(const os::Terminal& terminal) {
  try {
    snapshot_ = store::Reader(parts_.lock, false).snapshot();
  } catch (const std::exception& error) {
    // The view goes on with what it had. If the store is in trouble, the driver says so.
    if (std::exchange(view_trouble_, error.what()) != error.what())
      trace("the live view: " + view_trouble_);
  }
  const StatusSummary gist = StatusSummary::from(parse_json(gist_).value_or(Value())["gist"]);
  return terminal::draw_live_view(gist, snapshot_, terminal, os::now());
}

}  // namespace winnow::run
