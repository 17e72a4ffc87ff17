// Readies a trial for a script that uses W&B's client.
#pragma once

#include "protocol/messages.h"

namespace winnow::python {

/// Adds the variables that W&B's agent would set, and the one that has the hook report what is
/// logged. The client stays offline unless the trial's environment has WANDB_MODE.
void attach_tracker(const protocol::TrackerSettings& wandb, protocol::Launch& launch);

}  // namespace winnow::python
