// Readies a trial for a script that uses W&B's client.
#pragma once

#include "os/fd.h"
#include "protocol/messages.h"

namespace winnow::python {

/// Adds the variables that W&B's agent would set, and the files through which Python reports what
/// is logged. The client stays offline unless the trial's environment has WANDB_MODE.
/// The trial's folder must exist. Keep the result for as long as the trial runs.
[[nodiscard]] os::Fd attach_tracker(const protocol::TrackerSettings& wandb,
                                    protocol::Launch& launch);

}  // namespace winnow::python
