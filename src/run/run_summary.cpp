#include "run/run_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/files.h"
#include "run/driver_messages.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

namespace winnow::run {
namespace {

using Cause = driver::ExitStatus::Cause;

std::string hint_at_budget(const config::Sweep& sweep, const RunOutcome& outcome) {
  if (outcome.status.cause != Cause::kSearchEnded || outcome.was_used_up ||
      sweep.search.budget == sweep.space.size())
    return "";
  const bool has_trainings = !sweep.document.plain()["search"]["trainings"].is_null();
  return fmt::format("; raise {} to go on", has_trainings ? "--trainings" : "--trials");
}

std::string hint_at_setup(const config::Sweep& sweep, const Counts& counts) {
  const auto lacks_it = [](const config::Pool& pool) {
    return !pool.is_local() && pool.engine.setup.empty();
  };
  if (counts[State::kFailed] == 0 || counts[State::kCompleted] > 0 ||
      !std::ranges::all_of(sweep.pools, lacks_it))
    return "";
  return "; if they need an environment, activate it in the pool's setup";
}

}  // namespace

std::string summarize(const config::Sweep& sweep, const RunOutcome& outcome) {
  const Counts& counts = outcome.counts;
  const int code = outcome.status.code();
  const std::string totals = terminal::describe_counts(counts);
  std::string cause = describe(outcome.status, sweep);
  const std::string why = cause.empty() ? "" : " (" + cause + ")";
  const std::string took = format_duration(outcome.duration);
  const std::string retry =
      counts[State::kFailed] > 0 ? "; --retry-failed runs failed trials again" : "";
  if ((code == kExitGaveUp && counts == Counts()) || code == kExitBadInput) return cause;
  if (code == kExitGaveUp)
    return fmt::format("{} ({}){}{}", cause, totals, hint_at_setup(sweep, counts), retry);
  if (code != kExitFinished)
    return fmt::format("stopped after {}{}: {}; run the same command to go on", took, why, totals);
  if (!outcome.had_work) {
    return fmt::format("nothing to run, as this sweep is already finished{}: {}{}{}", why, totals,
                       hint_at_budget(sweep, outcome), retry);
  }
  return fmt::format("finished in {}{}: {}", took, why, totals);
}

std::string_view cause_of(const driver::ExitStatus& status) {
  if (status.code() == kExitFinished) return "finished";
  if (status.cause == Cause::kTimeLimit) return "time_limit";
  if (status.cause == Cause::kStopRequested) return "stop";
  return status.cause == Cause::kSignal ? "signal" : "error";
}

void print_best(store::Reader& reader, terminal::Console& console) {
  const std::vector<store::Ranked> ranking = reader.best();
  if (const auto older = reader.better_outside())
    console.notice(terminal::describe_better_outside(*older));
  console.flush();
  terminal::Output out;
  terminal::print_winners(ranking, out);
  if (ranking.size() == 1) {
    const std::string folder = terminal::folder_of(ranking[0], reader.paths().folder);
    if (!os::list_folder(folder).empty()) out.line("its files: " + os::shown(folder));
  }
  out.flush();
}

}  // namespace winnow::run
