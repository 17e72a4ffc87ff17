// Waits outside a driver's loop, where there is nothing else to do meanwhile. A signal or the
// runtime's deadline ends them with an Error.
#pragma once

#include <string>

#include "model/trial_store.h"
#include "os/host.h"
#include "run/runtime.h"
#include "terminal/console.h"

namespace winnow::run {

/// Polls until `done` holds. If that takes over a second, it says why, once.
template <class Done>
void wait_with_notice(Runtime& runtime, terminal::Console& console, const std::string& why,
                      Done done) {
  const Seconds print_at = os::now() + 1;
  for (bool printed = false; !done(); runtime.pause(0.02)) {
    if (os::now() >= print_at && !std::exchange(printed, true)) console.notice("waiting: " + why);
  }
}

/// Calls `work` until it does not throw StoreLocked.
template <class Work>
void when_unlocked(Runtime& runtime, terminal::Console& console, Work work) {
  wait_with_notice(runtime, console, "another program holds a lock on sweep.db", [&] {
    try {
      work();
      return true;
    } catch (const StoreLocked&) {
      return false;
    }
  });
}

}  // namespace winnow::run
