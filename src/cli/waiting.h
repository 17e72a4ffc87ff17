// Waits outside a driver's loop, where there is nothing else to do meanwhile. A signal or the
// link's deadline ends them with an Error.
#pragma once

#include <string>

#include "base/ledger.h"
#include "cli/link.h"
#include "os/host.h"
#include "report/console.h"

namespace winnow::cli {

/// Asks until `done` holds. If that takes over a second, says why, once.
template <class Done>
void wait_telling(Link& link, report::Console& console, const std::string& why, Done done) {
  const Seconds tell_at = os::now() + 1;
  for (bool told = false; !done(); link.pause(0.02)) {
    if (os::now() >= tell_at && !std::exchange(told, true)) console.notice("waiting: " + why);
  }
}

/// Calls `work` until it does not throw LedgerLocked.
template <class Work>
void when_unlocked(Link& link, report::Console& console, Work work) {
  wait_telling(link, console, "another program holds a lock on sweep.db", [&] {
    try {
      work();
      return true;
    } catch (const LedgerLocked&) {
      return false;
    }
  });
}

}  // namespace winnow::cli
