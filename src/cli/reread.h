// A new objective may be a name that trials printed while nobody looked for it.
#pragma once

#include "cli/link.h"
#include "config/sweep.h"
#include "store/writer.h"

namespace winnow::cli {

/// For each finished trial, stores those of the sweep's objectives that it lacks and that its last
/// attempt's log has. Call it before the run begins. Throws what the writer and Link::wait do.
void reread_logs(const config::Sweep& sweep, const store::Owner& owner, store::Writer& writer,
                 Link& link);

}  // namespace winnow::cli
