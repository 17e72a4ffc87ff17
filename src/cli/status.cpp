// `winnow status`.
#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "cli/giving_back.h"
#include "cli/locate.h"
#include "cli/watch.h"
#include "report/pages.h"
#include "report/ranking.h"

namespace winnow::cli {

int execute(const Status& status) {
  const store::Layout layout = locate(status.sweep);
  const int signal = status.watch ? watch(layout) : 0;
  store::Reader reader(layout);
  const store::Overview overview = reader.overview();
  const store::Facts& facts = overview.facts;
  Table counts;
  for (std::size_t state = 0; state < kNames<State>.size(); ++state) {
    counts.emplace_back(kNames<State>.at(state), overview.counts[static_cast<State>(state)]);
  }
  Value best;
  if (const auto ranking = reader.best(1); !ranking.empty()) best = report::as_object(ranking[0]);
  const auto& driver = reader.driver();
  const Value live = driver ? store::read_status(layout) : Value();
  const Value page = Table{
      {"name", facts.name},
      {"alive", driver.has_value()},
      {"driver", driver ? Value(Table{{"host", driver->host}, {"pid", driver->pid}}) : Value()},
      {"counts", std::move(counts)},
      {"unstarted", overview.unstarted},
      {"best", std::move(best)},
      {"nodes", live["nodes"].or_empty<List>()},
      {"waiting", live["waiting"].or_empty<List>()}};
  report::Output out;
  if (status.json) {
    out.line(to_indented_json(page));
  } else {
    report::print_status(page, out);
    const auto is_queued = [](const pool::Holding& holding) { return !holding.is_host(); };
    if (!driver && std::ranges::any_of(read_holdings(layout).all(), is_queued))
      out.line("the last run may have left jobs or pods; winnow stop or the next run removes them");
  }
  out.flush();
  return signal != 0 ? kExitSignal + signal : kExitFinished;
}

}  // namespace winnow::cli
