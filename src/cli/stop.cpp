// `winnow stop`. It returns when what it asked for has happened; with --drain, when that has begun.
#include <fmt/core.h>

#include "base/text.h"
#include "cli/load.h"
#include "cli/when_unlocked.h"
#include "store/requests.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

using Kind = StopRequest::Kind;

constexpr Seconds kPause = 0.02;
constexpr Seconds kPatience = 30;

// Waits until the driver has taken the request, or is gone.
void deliver(const store::Layout& layout, const store::Presence& driver,
             const StopRequest& request) {
  store::post_request(layout, request);
  const Seconds deadline = os::now() + kPatience;
  while (store::is_pending(layout, request) && store::find_driver(layout)) {
    if (os::now() > deadline) {
      throw SystemError("the driver, " + driver.text() + ", does not answer; is it suspended?");
    }
    os::sleep_for(kPause);
  }
}

int stop_sweep(const store::Layout& layout, bool drain) {
  const auto driver = store::find_driver(layout);
  if (!driver) {
    report::say("this sweep is not running");
    return kExitFinished;
  }
  deliver(layout, *driver, {drain ? Kind::kDrain : Kind::kStop});
  if (drain) {
    report::say("no more trials will start; the driver exits when the running ones have finished");
    return kExitFinished;
  }
  for (auto now = driver; now && now->pid == driver->pid; now = store::find_driver(layout)) {
    os::sleep_for(kPause);
  }
  report::say("stopped; run the same command to go on");
  return kExitFinished;
}

bool is_unfinished(const Value& state) {
  return state == "running" || state == "queued";
}

void cancel_without_driver(const store::Layout& layout, TrialId trial) {
  const store::Owner owner(layout);
  if (!is_unfinished(store::Reader(owner).trial(trial)["state"])) return;
  Link link;
  report::Console console(false, os::now());
  const std::array<Change, 1> changes{
      TrialClosed{trial, State::kCancelled, {}, "was cancelled by winnow stop", os::now()}};
  when_unlocked(link, console, [&] { store::Writer(owner).commit(changes); });
}

int cancel_trial(const store::Layout& layout, TrialId trial) {
  for (bool asked = false;; os::sleep_for(kPause)) {
    auto reader = std::make_unique<store::Reader>(layout);
    const Value state = reader->trial(trial)["state"];
    const auto driver = reader->driver();
    reader.reset();
    if (!is_unfinished(state)) {
      const bool done = asked && state == "cancelled";
      report::say(
          fmt::format("trial {} is {}{}", trial.value, done ? "" : "already ", spell(state)));
      return kExitFinished;
    }
    if (!driver) {
      cancel_without_driver(layout, trial);
    } else if (!asked) {
      deliver(layout, *driver, {Kind::kCancel, trial});
    }
    asked = true;
  }
}

}  // namespace

int execute(const Stop& stop) {
  const store::Layout layout = locate(stop.sweep);
  return stop.trial ? cancel_trial(layout, TrialId{*stop.trial}) : stop_sweep(layout, stop.drain);
}

}  // namespace winnow::cli
