// `winnow status`.
#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "cli/commands.h"
#include "run/locate_sweep.h"
#include "run/node_cleanup.h"
#include "terminal/ranking.h"
#include "terminal/status_text.h"
#include "terminal/watch.h"

namespace winnow::cli {

int execute(const Status& status) {
  const store::SweepPaths paths = run::locate(status.sweep);
  const int signal = status.watch ? terminal::watch(paths) : 0;
  store::Reader reader(paths);
  const store::Overview overview = reader.overview();
  const store::RunMetadata& metadata = overview.metadata;
  Value best;
  if (const auto ranking = reader.best(1); !ranking.empty()) best = terminal::as_object(ranking[0]);
  const auto& driver = reader.driver();
  const Value live = driver ? store::read_status(paths) : Value();
  const Value page = Table{
      {"name", metadata.name},
      {"alive", driver.has_value()},
      {"driver", driver ? Value(Table{{"host", driver->host}, {"pid", driver->pid}}) : Value()},
      {"counts", terminal::as_object(overview.counts)},
      {"unstarted", overview.unstarted},
      {"best", std::move(best)},
      {"nodes", live["nodes"].or_empty<List>()},
      {"waiting", live["waiting"].or_empty<List>()}};
  terminal::Output out;
  if (status.json) {
    out.line(to_indented_json(page));
  } else {
    terminal::print_status(page, out);
    const auto is_queued = [](const pool::Allocation& allocation) { return !allocation.is_host(); };
    const auto left = driver ? std::nullopt : std::optional(run::read_allocations(paths));
    if (left && std::ranges::any_of(left->all(), is_queued))
      out.line("the last run may have left jobs or pods; winnow stop or the next run removes them");
    if (left && left->may_hold_trials())
      out.line(
          "hosts may hold trials of the last run; the next run adopts them, and winnow stop ends "
          "them");
  }
  out.flush();
  return signal != 0 ? kExitSignal + signal : kExitFinished;
}

}  // namespace winnow::cli
