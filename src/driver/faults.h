// Finds what went wrong with an attempt: the `reason` and `detail` that are stored with it.
#pragma once

#include <optional>
#include <string>

#include "driver/attempt.h"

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

}  // namespace winnow::driver
