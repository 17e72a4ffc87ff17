// `winnow stop`. It returns when what it asked for has happened; with --drain, when that has begun.
#include <fmt/core.h>

#include "cli/giving_back.h"
#include "cli/locate.h"
#include "cli/waiting.h"
#include "os/files.h"
#include "store/requests.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

using Kind = StopRequest::Kind;

constexpr Seconds kPause = 0.02;
constexpr Seconds kTellAfter = 2;
constexpr Seconds kPatience = 15;

// Waits until a driver has taken the request, or none is left. Returns the last that was there.
store::Presence deliver(const store::Layout& layout, store::Presence driver,
                        const StopRequest& request) {
  store::post_request(layout, request);
  const Seconds posted_at = os::now();
  bool told = false;
  for (bool pending = true; pending; os::sleep_for(kPause)) {
    pending = store::is_pending(layout, request);
    auto now = store::find_driver(layout);
    if (!now) break;
    driver = std::move(*now);
    if (os::now() > posted_at + kTellAfter && !std::exchange(told, true)) {
      report::say("waiting: the driver, " + driver.text() + ", has not answered yet");
    }
    if (os::now() > posted_at + kPatience) {
      throw SystemError("the driver, " + driver.text() + ", does not answer; is it suspended?");
    }
  }
  return driver;
}

bool clear_up_after_driver(const store::Layout& layout) {
  const store::Owner owner(layout);
  pool::Holdings holdings = read_holdings(layout);
  Link link;
  report::Console console(false, os::now());
  return remove_leftovers(link, holdings, console);
}

int stop_sweep(const store::Layout& layout, bool drain) {
  const auto driver = store::find_driver(layout);
  if (!driver) {
    report::say("this sweep is not running");
    const bool clear = !os::exists(layout.holdings()) || clear_up_after_driver(layout);
    return clear ? kExitFinished : kExitGaveUp;
  }
  const std::int64_t pid = deliver(layout, *driver, {drain ? Kind::kDrain : Kind::kStop}).pid;
  if (drain) {
    report::say("no more trials will start; the driver exits when the running ones have finished");
    return kExitFinished;
  }
  for (auto now = store::find_driver(layout); now && now->pid == pid;
       now = store::find_driver(layout)) {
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
      TrialClosed{trial, State::kCancelled, {}, "winnow stop asked for it", os::now()}};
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
