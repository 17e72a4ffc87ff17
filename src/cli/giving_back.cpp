#include "cli/giving_back.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "store/owner.h"

namespace winnow::cli {
namespace {

constexpr Seconds kTimeToGo = 10;
constexpr Seconds kTellAfter = 3;

// False if some may be left at `until`.
bool see_gone(Link& link, const pool::Holding& holding, report::Console& console, Seconds until) {
  Seconds tell_at = os::now() + kTellAfter;
  for (Seconds pause = 0.1; os::now() < until; pause = std::min(pause * 1.5, 5.0)) {
    const os::Captured left = link.ask(holding.listing());
    if (left.failure.empty() && left.output.find('/') == std::string::npos) return true;
    if (os::now() > tell_at) {
      tell_at = kNever;
      console.notice(
          fmt::format("waiting: the {} of {} are still ending", holding.noun(), holding.name));
    }
    link.pause(std::min(pause, until - os::now()));
  }
  return false;
}

void remove_groups(Link& link, pool::Holdings& holdings, report::Console& console,
                   const std::function<Seconds(const pool::Holding&)>& patience) {
  for (const pool::Holding& holding : std::vector(holdings.all())) {
    if (holding.is_host()) continue;
    const bool may_have_trials = holding.quiet_at > os::now();
    const std::string failure = link.ask(holding.removal(may_have_trials)).failure;
    const bool gone = failure.empty() && see_gone(link, holding, console, patience(holding));
    if (gone || (failure.empty() && os::now() >= holding.quiet_at)) holdings.drop(holding.name);
    if (failure.empty()) continue;
    console.notice(
        fmt::format("warning: the {} of {} could not be removed, so the next run or "
                    "winnow stop tries again: {}",
                    holding.noun(), holding.name, failure));
  }
}

}  // namespace

pool::Holdings read_holdings(const store::Layout& layout) {
  pool::Holdings holdings(layout.holdings(), layout.folder);
  const store::Layout origin{holdings.origin()};
  if (!holdings.all().empty() && origin.folder != layout.folder && os::exists(origin.owner()) &&
      os::file_identity(origin.owner()) != os::file_identity(layout.owner()) &&
      store::find_driver(origin)) {
    holdings.drop_all();
  }
  return holdings;
}

bool remove_leftovers(Link& link, pool::Holdings& holdings, report::Console& console) {
  for (const pool::Holding& holding : holdings.all()) {
    if (!holding.is_host())
      console.notice("removing any " + holding.noun() + " that the last run left");
  }
  remove_groups(link, holdings, console, [](const pool::Holding& holding) {
    return std::max(holding.quiet_at, os::now() + kTimeToGo);
  });
  holdings.save();
  return std::ranges::all_of(holdings.all(), &pool::Holding::is_host);
}

void give_back(Link& link, pool::Holdings& holdings, report::Console& console, Seconds deadline) {
  pool::Pools& pools = *link.pools();
  link.lift_deadline();
  const auto soon = [&] { return std::min(os::now() + kTimeToGo, deadline); };
  bool hurried = false;
  try {
    for (const bool only_pending : {true, false}) {
      pools.release_all(only_pending);
      link.wait([&] { return pools.is_settled(); }, soon());
    }
  } catch (const Error&) {
    hurried = true;  // by a signal, which may have been meant for the trials
  }
  pools.close();
  try {
    remove_groups(link, holdings, console,
                  [&](const auto& /*holding*/) { return hurried ? 0 : soon(); });
  } catch (const Error& error) {
    console.notice(
        fmt::format("{} while giving nodes back; winnow stop removes what is left", error.what()));
  }
  holdings.save();
}

}  // namespace winnow::cli
