// Waits for another program to let go of the database, where there is nothing else to do meanwhile.
#pragma once

#include "base/ledger.h"
#include "cli/link.h"
#include "os/host.h"
#include "report/console.h"

namespace winnow::cli {

/// Calls `work` until it does not throw LedgerLocked. A signal or the link's deadline ends the
/// wait.
template <class Work>
void when_unlocked(Link& link, report::Console& console, Work work) {
  const Seconds tell_at = os::now() + 1;
  for (bool told = false;; link.pause(0.05)) {
    try {
      work();
      return;
    } catch (const LedgerLocked&) {
      if (os::now() < tell_at || std::exchange(told, true)) continue;
      console.notice("waiting: another program holds a lock on sweep.db");
    }
  }
}

}  // namespace winnow::cli
