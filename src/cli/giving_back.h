// Leaves no job or pod behind: at the end of a run, and after one that was killed.
#pragma once

#include "cli/link.h"
#include "pool/holdings.h"
#include "report/console.h"
#include "store/layout.h"

namespace winnow::cli {

/// What the last run left out. Nothing in a copy of a directory whose own driver is still alive.
pool::Holdings read_holdings(const store::Layout& layout);

/// Removes the jobs and pods among `holdings`, and waits until their trials are gone. What cannot
/// be removed is a warning, stays among them, and makes this false. Throws what Link::wait does.
bool remove_leftovers(Link& link, pool::Holdings& holdings, report::Console& console);

/// Releases all of this run's nodes, and sees them gone unless `deadline` or a signal comes first.
void give_back(Link& link, pool::Holdings& holdings, report::Console& console, Seconds deadline);

}  // namespace winnow::cli
