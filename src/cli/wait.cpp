// `winnow wait` ends as the sweep's driver does, with its exit code and its last words.
#include "cli/commands.h"
#include "os/host.h"
#include "run/locate_sweep.h"
#include "run/run_summary.h"
#include "terminal/format.h"

namespace winnow::cli {

int execute(const Wait& wait) {
  constexpr Seconds kPollInterval = 0.05;
  const store::SweepPaths paths = run::locate(wait.sweep);
  const Seconds deadline = os::now() + wait.timeout.value_or(kNever);
  for (; store::find_driver(paths); os::sleep_for(kPollInterval)) {
    if (os::now() < deadline) continue;
    const store::Overview overview = store::Reader(paths).overview();
    terminal::say("still running: " + terminal::describe_counts(overview.counts));
    return kExitTimedOut;
  }
  store::Reader reader(paths);
  const store::Overview overview = reader.overview();
  const std::string totals = terminal::describe_counts(overview.counts);
  const store::RunEnd end = reader.last_end().value_or(store::RunEnd{
      kExitPaused, "the driver was killed: " + totals + "; run the same command to go on"});
  const bool is_error = end.exit_code != kExitFinished && end.exit_code < kExitPaused;
  terminal::say((is_error ? "winnow: " : "") + (end.summary.empty() ? totals : end.summary));
  terminal::Console console(false, os::now());
  if (!overview.metadata.objectives.empty()) run::print_best(reader, console);
  return end.exit_code;
}

}  // namespace winnow::cli
