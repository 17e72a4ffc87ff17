// Finds what went wrong with an attempt: the `reason` and `detail` that are stored with it.
#pragma once

#include <optional>
#include <string>

#include "driver/attempt.h"
#include "driver/exit_status.h"

namespace winnow::driver {

struct Fault {
  Reason reason;
  std::string detail;
};

std::optional<Fault> find_fault_in_run(const Attempt& attempt, const protocol::Ended& ended,
                                       const config::Sweep& sweep);
std::optional<Fault> find_fault_in_objectives(const Attempt& attempt, const protocol::Ended& ended,
                                              const config::Sweep& sweep);
/// Gives a failure the reason `memory`, if that is what lies behind it.
void blame_memory(std::optional<Fault>& fault, const protocol::Ended& ended);

/// If the end shows a mistake in the sweep, this marks it as void, and returns why the run stops.
std::optional<ExitStatus> void_for_mismatch(protocol::Ended& ended, const config::Sweep& sweep);

}  // namespace winnow::driver
