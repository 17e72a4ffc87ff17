#include "cli/runner.h"

#include <fmt/core.h>

#include <csignal>

#include "base/json.h"
#include "os/disk.h"
#include "os/host.h"
#include "report/live_view.h"
#include "report/words.h"
#include "store/requests.h"

namespace winnow::cli {

constexpr Seconds kReaderInterval = 0.1;

Runner::Runner(Parts parts, const driver::Start& start)
    : parts_(parts),
      driver_(parts.sweep, start,
              {parts.ledger, *this, *this, [this](auto job) { run_aside(std::move(job)); }}),
      advance_(parts.link.loop(), [this] { advance(); }),
      progress_(parts.link.loop(), [this] { show_progress(); }),
      poll_requests_(parts.link.loop(), [this] { take_requests(); }) {}

driver::Verdict Runner::run() {
  os::ask_for_quick_wakeups();
  parts_.link.attach(
      [this](NodeId node, protocol::NodeEvent event) {
        driver_.on_event(node, std::move(event), os::now());
        advance_.ring_soon();
      },
      [this](int signal) { on_signal(signal); });
  advance();
  if (!driver_.verdict()) watch_requests();
  parts_.link.loop().run_until([this] { return driver_.verdict().has_value(); });
  return driver_.verdict().value_or(driver::Verdict());
}

void Runner::request(NodeId node, config::Seat seat) {
  parts_.link.pools()->request(node, seat.pool, seat.host);
}

void Runner::send(NodeId node, protocol::ToAgent message) {
  parts_.link.pools()->send(node, std::move(message));
}

void Runner::release(NodeId node, bool shun) {
  parts_.link.pools()->release(node, shun);
}

void Runner::notice(const std::string& line) {
  parts_.console.notice(line);
  parts_.log.write(line);
}

void Runner::failure(const Failure& failure) {
  parts_.console.failure(failure, parts_.owner.layout().folder);
  parts_.log.write(
      fmt::format("trial {} failed: {}", failure.worker.attempt.trial.value, failure.why));
}

void Runner::status(std::string json) {
  if (pool::Pools* pools = parts_.link.pools())
    pools->flush();  // trials need not wait for the file
  gist_ = json.substr(0, json.find(kAfterGist)) + "}";
  parts_.owner.publish(std::move(json));
  progressed_ = true;
}

void Runner::run_aside(std::function<void()> job) {
  if (!sideline_) sideline_.emplace(parts_.link.loop(), [this] { advance_.ring_soon(); });
  sideline_->run(std::move(job));
}

void Runner::on_signal(int signal) {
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
  advance_.ring_soon();
}

void Runner::watch_requests() {
  os::Fd events =
      parts_.owner.safe_mode() ? os::Fd() : os::watch_folder(parts_.owner.layout().requests());
  if (events) {
    request_events_.emplace(
        parts_.link.loop(), std::move(events), os::Fd(),
        os::Stream::Callbacks{.on_data = [this](std::string_view /*events*/) { take_requests(); },
                              .on_end = [] {},
                              .on_drained = {}});
  }
  take_requests();
}

void Runner::take_requests() {
  constexpr Seconds kPollInterval = 0.5;
  for (const StopRequest& request : store::take_requests(parts_.owner.layout())) {
    driver_.on_request(request);
    advance_.ring_soon();
  }
  if (request_events_) return;
  poll_requests_.ring_by(os::now() + kPollInterval);
  try {
    parts_.owner.check();
  } catch (const StoreError& error) {
    driver_.stop({kExitStore, error.what()});
    advance_.ring_soon();
  }
}

void Runner::advance() {
  signalled_in_this_pass_ = false;
  const Seconds now = os::now();
  const Seconds next = driver_.advance(now);
  if (pool::Pools* pools = parts_.link.pools()) pools->flush();
  if (next <= now) {
    advance_.ring_soon();
  } else if (next != kNever) {
    advance_.ring_by(next);
  }
  if (parts_.console.catch_up()) advance_.ring_by(now + kReaderInterval);
  if (const auto due = parts_.console.progress_due(progressed_)) progress_.ring_by(*due);
}

void Runner::show_progress() {
  if (driver_.verdict()) return;
  const auto& objectives = parts_.sweep.objectives;
  const Seconds now = os::now();
  parts_.console.show_progress(
      [&] {
        return report::describe_progress(driver_.progress(now),
                                         objectives.empty() ? "" : objectives[0].metric);
      },
      [this](const os::Terminal& terminal) { return draw_view(terminal); }, now);
  progressed_ = false;
  if (const auto due = parts_.console.progress_due(false)) progress_.ring_by(*due);
}

std::vector<std::string> Runner::draw_view(const os::Terminal& terminal) {
  try {
    glance_ = store::Reader(parts_.owner, false).glance();
  } catch (const std::exception& error) {
    // The view goes on with what it had. If the store is in trouble, the driver says so.
    if (std::exchange(view_trouble_, error.what()) != error.what())
      trace("the live view: " + view_trouble_);
  }
  const Gist gist = Gist::from(parse_json(gist_).value_or(Value())["gist"]);
  return report::draw_live_view(gist, glance_, terminal, os::now());
}

}  // namespace winnow::cli
