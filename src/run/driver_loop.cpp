#include "run/driver_loop.h"

#include <csignal>

#include "os/disk.h"
#include "os/host.h"
#include "run/log_replay.h"
#include "store/stop_requests.h"
#include "terminal/format.h"
#include "terminal/live_view.h"

namespace winnow::run {

constexpr Seconds kReaderInterval = 0.1;

DriverLoop::DriverLoop(Parts parts, const driver::Start& start)
    : parts_(parts),
      started_at_(start.time),
      reporter_(parts.loaded.sweep, start.time, {parts.console, parts.log, parts.lock}),
      driver_(
          parts.loaded.sweep, start,
          {parts.writer, *this, reporter_, [this](auto job) { run_in_background(std::move(job)); },
           [&sweep = parts.loaded.sweep,
            directory = start.directory](const EarlierReports& earlier) {
             return recover_reports(sweep, earlier, directory, read_in_pieces);
           },
           [this](const driver::TrialEvent& event) { parts_.events.on_trial(event); }}),
      files_(parts.runtime.loop(), parts.loaded.sweep, parts.lock,
             [this](const std::string& line) { reporter_.print(line); }),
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
  files_.on_progress(driver_.progress(os::now()));
  advance();
  if (!driver_.exit_status()) watch_requests();
  parts_.runtime.loop().run_until([this] { return driver_.exit_status().has_value(); });
  if (!must_leave()) files_.finish();
  return driver_.exit_status().value_or(driver::ExitStatus());
}

void DriverLoop::request(NodeId node, config::HostRef host) {
  parts_.runtime.pools()->request(node, host.pool, host.host);
}

void DriverLoop::send(NodeId node, protocol::NodeCommand command) {
  parts_.runtime.pools()->send(node, std::move(command));
}

void DriverLoop::release(NodeId node, bool avoid) {
  parts_.runtime.pools()->release(node, avoid);
}

void DriverLoop::run_in_background(std::function<void()> job) {
  if (!background_) background_.emplace(parts_.runtime.loop(), [this] { advance_.fire_soon(); });
  background_->run(std::move(job));
}

void DriverLoop::on_signal(int signal) {
  // `timeout` sends each signal twice: to us, and to our process group.
  if (std::exchange(was_signalled_in_this_pass_, true)) return;
  if (!std::exchange(was_signalled_, true)) {
    driver_.stop({driver::ExitStatus::Cause::kSignal, signal});
    if (signal == SIGINT && counts()[State::kRunning] > 0) {
      parts_.console.notice("press Ctrl-C again to kill them at once");
    }
  } else if (signal == SIGINT) {
    driver_.escalate();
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
  for (const store::EditRequest& request : store::take_edits(parts_.lock.paths())) {
    store::post_answer(parts_.lock.paths(), request.token, answer(request.content));
    advance_.fire_soon();
  }
  if (request_events_) return;
  poll_requests_.fire_by(os::now() + kPollInterval);
  try {
    parts_.lock.check();
  } catch (const StoreError& error) {
    driver_.stop({driver::ExitStatus::Cause::kStoreFailed, 0, error.what()});
    advance_.fire_soon();
  }
}

store::EditAnswer DriverLoop::answer(const Value& request) {
  const RunningSweep running{parts_.loaded, parts_.request, driver_,
                             parts_.writer, parts_.lock,    [this] { background_.reset(); }};
  try {
    const std::string text =
        steer({running, parts_.project, *parts_.runtime.pools(), started_at_}, request);
    reporter_.print(text);
    parts_.events.tell("edit", {{"text", text}});
    parts_.console.set_deadline(driver::Deadlines::of(parts_.loaded.sweep, started_at_).leave);
    return {kExitFinished, text};
  } catch (const StoreLocked&) {
    return {kExitPaused, "another program holds a lock on sweep.db, so nothing has changed"};
  } catch (const StoreError& error) {
    driver_.stop({driver::ExitStatus::Cause::kStoreFailed, 0, error.what()});
    return {error.exit_code(), error.what()};
  } catch (const Error& error) {
    return {error.exit_code(), error.what()};
  }
}

void DriverLoop::advance() {
  was_signalled_in_this_pass_ = false;
  const Seconds now = os::now();
  const Seconds next = driver_.advance(now);
  if (pool::Pools* pools = parts_.runtime.pools()) pools->flush();
  // This comes second, so that trials need not wait for the file.
  progressed_ = reporter_.publish() || progressed_;
  files_.on_progress(driver_.progress(now));
  if (next <= now) {
    advance_.fire_soon();
  } else if (next != kNever) {
    advance_.fire_by(next);
  }
  if (const Seconds due = parts_.events.advance(now); due != kNever) advance_.fire_by(due);
  if (parts_.on_under_way && !driver_.exit_status()) {
    advance_.fire_by(now + kReaderInterval);
    if (driver_.is_under_way(now)) std::exchange(parts_.on_under_way, nullptr)();
  }
  if (parts_.console.catch_up()) advance_.fire_by(now + kReaderInterval);
  if (const auto due = parts_.console.progress_due(progressed_)) progress_.fire_by(*due);
}

void DriverLoop::show_progress() {
  if (driver_.exit_status()) return;
  const auto& objectives = parts_.loaded.sweep.objectives;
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
    if (std::exchange(view_error_, error.what()) != error.what())
      parts_.log.write("the live view: " + view_error_);
  }
  return terminal::draw_live_view(reporter_.summary(), snapshot_, terminal, os::now());
}

}  // namespace winnow::run
