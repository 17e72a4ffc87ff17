// Says which edits a running sweep can take, and makes them. The rule is that an edit may change
// what runs next and where, but not how a trial is run or read.
#pragma once

#include <vector>

#include "config/sweep.h"

namespace winnow::config {

/// Throws InputError, naming the first key that only a new run can change.
void check_live_edit(const Sweep& running, const Sweep& edited);

/// Returns pools with the edit's hosts and limits, in which all that are running keep their
/// positions. A host that the edit lacks is drained, and such an elastic pool may have no nodes.
/// Throws InputError.
std::vector<Pool> merge_pools(std::vector<Pool> running, const std::vector<Pool>& edited);

/// References to the running sweep's objectives stay valid.
void take_edit(Sweep& running, Sweep edited);

}  // namespace winnow::config
