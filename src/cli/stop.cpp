// Implements `winnow stop`. It returns when what it asked for has happened, or with --drain when
// that has begun.
#include <fmt/core.h>

#include "cli/commands.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "run/node_cleanup.h"
#include "run/waiting.h"
#include "store/stop_requests.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

using Kind = StopRequest::Kind;

constexpr Seconds kPollInterval = 0.02;
constexpr Seconds kNoticeDelay = 2;
constexpr Seconds kDeliveryTimeout = 15;

// Waits until a driver has taken the request, or none is left. Returns the last driver seen.
store::DriverInfo deliver(const store::SweepPaths& paths, store::DriverInfo driver,
                          const StopRequest& request) {
  store::post_request(paths, request);
  const Seconds posted_at = os::now();
  bool notified = false;
  for (bool pending = true; pending; os::sleep_for(kPollInterval)) {
    pending = store::is_pending(paths, request);
    auto now = store::find_driver(paths);
    if (!now) break;
    driver = std::move(*now);
    if (os::now() > posted_at + kNoticeDelay && !std::exchange(notified, true)) {
      terminal::say("waiting: the driver, " + driver.text() + ", has not answered yet");
    }
    if (os::now() > posted_at + kDeliveryTimeout) {
      throw SystemError("the driver, " + driver.text() + ", does not answer; is it suspended?");
    }
  }
  return driver;
}

bool clean_up_without_driver(const store::SweepPaths& paths) {
  const store::SweepLock lock(paths);
  pool::AllocationLog allocations = run::read_allocations(paths);
  run::Runtime runtime;
  terminal::Console console(false, os::now());
  const bool has_ended_held = run::end_held_trials(runtime, allocations, console);
  return run::remove_leftovers(runtime, allocations, console) && has_ended_held;
}

int stop_sweep(const store::SweepPaths& paths, bool drain) {
  const auto driver = store::find_driver(paths);
  if (!driver) {
    terminal::say("this sweep is not running");
    const bool clear = !os::exists(paths.allocations()) || clean_up_without_driver(paths);
    return clear ? kExitFinished : kExitGaveUp;
  }
  const std::int64_t pid = deliver(paths, *driver, {drain ? Kind::kDrain : Kind::kStop}).pid;
  if (drain) {
    terminal::say(
        "no more trials will start; the driver exits when the running ones have finished");
    return kExitFinished;
  }
  for (auto now = store::find_driver(paths); now && now->pid == pid;
       now = store::find_driver(paths)) {
    os::sleep_for(kPollInterval);
  }
  terminal::say("stopped; run the same command to go on");
  // The driver has stopped only the trials that it could reach.
  if (!store::find_driver(paths) && run::read_allocations(paths).may_hold_trials())
    clean_up_without_driver(paths);
  return kExitFinished;
}

bool is_unfinished(const Value& state) {
  return state == "running" || state == "queued";
}

void cancel_without_driver(const store::SweepPaths& paths, TrialId trial) {
  const store::SweepLock lock(paths);
  if (!is_unfinished(store::Reader(lock).trial(trial)["state"])) return;
  run::Runtime runtime;
  terminal::Console console(false, os::now());
  const std::array<Change, 1> changes{
      TrialClosed{trial, State::kCancelled, {}, "winnow stop asked for it", os::now()}};
  run::when_unlocked(runtime, console, [&] { store::Writer(lock).commit(changes); });
}

int cancel_trial(const store::SweepPaths& paths, TrialId trial) {
  for (bool asked = false;; os::sleep_for(kPollInterval)) {
    auto reader = std::make_unique<store::Reader>(paths);
    const Value state = reader->trial(trial)["state"];
    const auto driver = reader->driver();
    reader.reset();
    if (!is_unfinished(state)) {
      const bool done = asked && state == "cancelled";
      terminal::say(
          fmt::format("trial {} is {}{}", trial.value, done ? "" : "already ", to_text(state)));
      return kExitFinished;
    }
    if (!driver) {
      cancel_without_driver(paths, trial);
    } else if (!asked) {
      deliver(paths, *driver, {Kind::kCancel, trial});
    }
    asked = true;
  }
}

}  // namespace

int execute(const Stop& stop) {
  const store::SweepPaths paths = run::locate(stop.sweep);
  return stop.trial ? cancel_trial(paths, TrialId{*stop.trial}) : stop_sweep(paths, stop.drain);
}

}  // namespace winnow::cli
