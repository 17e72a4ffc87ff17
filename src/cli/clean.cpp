// `winnow clean` removes the files of finished trials, except those of the best.
#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"
#include "run/locate_sweep.h"
#include "run/trial_files.h"

namespace winnow::cli {

int execute(const Clean& clean) {
  const store::SweepLock lock(run::locate(clean.sweep));
  store::Reader reader(lock);
  if (clean.keep_best > 0 && reader.overview().metadata.objectives.empty())
    throw InputError("this sweep has no objective to rank by; --keep-best 0 removes all files");
  const run::SetAside aside = run::set_aside_files(reader, clean.keep_best, kNever);
  const Bytes size = run::size_of_folder(aside.folder);
  run::remove_set_aside(lock.paths());
  terminal::say(fmt::format("removed the files of {} ({}); results, metrics and logs are kept",
                            count_of(aside.trials, "trial"), format_size(size)));
  return kExitFinished;
}

}  // namespace winnow::cli
