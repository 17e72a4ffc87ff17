// Says how a run has ended, for `run` itself and for `winnow wait`.
#pragma once

#include <string>

#include "config/sweep.h"
#include "driver/exit_status.h"
#include "store/reader.h"
#include "terminal/console.h"

namespace winnow::run {

struct RunOutcome {
  driver::ExitStatus status;
  Counts counts;
  Seconds duration = 0;
  bool had_work = false;
  bool was_used_up = false;  // An earlier run had found no point left in the space.
};

/// Returns the run's last line.
std::string summarize(const config::Sweep& sweep, const RunOutcome& outcome);
/// Returns one word for why it has ended, as the `end` event has it.
std::string_view cause_of(const driver::ExitStatus& status);

/// Prints the best configuration on standard output. Throws what the reader does.
void print_best(store::Reader& reader, terminal::Console& console);

}  // namespace winnow::run
