// `winnow confirm`.
#include "cli/commands.h"
#include "run/locate_sweep.h"
#include "run/saved_sweep.h"
#include "run/session.h"

namespace winnow::cli {

int execute(const Confirm& confirm) {
  run::LoadedSweep loaded = run::load_saved(run::locate(confirm.sweep), confirm.options.source);
  if (loaded.sweep.objectives.size() != 1)
    throw InputError("winnow confirm needs a sweep with a single objective to name a winner by");
  RaceSettings settings = loaded.sweep.search.confirm.value_or(RaceSettings());
  settings.top = confirm.top.value_or(settings.top);
  settings.repeats = confirm.repeats.value_or(settings.repeats);
  if (settings.top > RaceSettings::kMostTop) throw InputError("--top may be 20 at most");
  if (settings.repeats > RaceSettings::kMostRepeats)
    throw InputError("--repeats may be 100 at most");
  loaded.sweep.search.confirm = settings;
  return run::run_race(std::move(loaded), confirm.options);
}

}  // namespace winnow::cli
