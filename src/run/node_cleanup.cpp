#include "run/node_cleanup.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "store/sweep_lock.h"

namespace winnow::run {
namespace {

constexpr Seconds kTimeToEnd = 10;
constexpr Seconds kNoticeDelay = 3;

// Returns false if some jobs or pods may be left at `until`.
bool wait_until_removed(Runtime& runtime, const pool::Allocation& allocation,
                        terminal::Console& console, Seconds until) {
  const pool::GroupCommands& commands = allocation.commands();
  Seconds notice_at = os::now() + kNoticeDelay;
  for (Seconds pause = 0.1; os::now() < until; pause = std::min(pause * 1.5, 5.0)) {
    const os::Captured left = runtime.capture(commands.list(allocation.name, allocation.cluster));
    if (left.failure.empty() && left.output.find('/') == std::string::npos) return true;
    if (os::now() > notice_at) {
      notice_at = kNever;
      console.notice(
          fmt::format("waiting: the {} of {} are still ending", commands.noun, allocation.name));
    }
    runtime.pause(std::min(pause, until - os::now()));
  }
  return false;
}

void remove_groups(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                   const std::function<Seconds(const pool::Allocation&)>& deadline_for) {
  for (const pool::Allocation& allocation : std::vector(allocations.all())) {
    if (allocation.is_host()) continue;
    const pool::GroupCommands& commands = allocation.commands();
    const bool may_have_trials = allocation.lease_expires_at > os::now();
    const std::string failure =
        runtime.capture(commands.remove(allocation.name, allocation.cluster, may_have_trials))
            .failure;
    const bool gone = failure.empty() &&
                      wait_until_removed(runtime, allocation, console, deadline_for(allocation));
    if (gone || (failure.empty() && os::now() >= allocation.lease_expires_at))
      allocations.drop(allocation.name);
    if (failure.empty()) continue;
    console.notice(
        fmt::format("warning: the {} of {} could not be removed, so the next run or "
                    "winnow stop tries again: {}",
                    commands.noun, allocation.name, failure));
  }
}

// The agent watches its socket, and empties its lock file once its trials are gone. The boot's id,
// with which the lock's name starts, is printed as proof of that.
std::string script_to_end(const std::string& lock_path) {
  return fmt::format(
      R"(lock={}; tries=0
if rm "$lock{}" 2>/dev/null; then
  while [ -s "$lock" ] && [ $((tries += 1)) -le 200 ]; do sleep 0.1; done
fi
if [ -f "$lock" ] && [ ! -s "$lock" ]; then cat /proc/sys/kernel/random/boot_id; fi)",
      shell_quote(lock_path), protocol::kHoldSocketSuffix);
}

}  // namespace

bool end_held_trials(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                     const std::vector<config::Pool>& spared) {
  constexpr std::int64_t kMostAtOnce = 8;
  constexpr Seconds kTimeout = 30;
  std::list<os::AsyncCapture> commands;
  const auto running = [&] {
    return std::ranges::count_if(commands, &os::AsyncCapture::is_running);
  };
  bool has_ended_all = true;
  for (const pool::Allocation& host : std::vector(allocations.all())) {
    const auto adopts = [&](const config::Pool& pool) {
      return std::ranges::count(pool.engine.hosts, host.host, &Host::name) > 0;
    };
    if (!host.may_hold_trials(os::now()) || std::ranges::any_of(spared, adopts)) continue;
    console.notice("ending any trials that the last run left on " + printable(host.host));
    const auto on_done = [&, host](const os::Captured& reply) {
      if (!reply.failure.empty()) {
        has_ended_all = false;
        console.notice(
            fmt::format("warning: {} may keep its trials suspended until its hold is over: {}",
                        printable(host.host), reply.failure));
        return;
      }
      allocations.end_hold(host.host);
      if (reply.output.find(split(host.name, ' ')[0]) != std::string::npos)
        allocations.drop(host.name);
    };
    commands.emplace_back(runtime.loop())
        .start({pool::kind_of(host.type).run_on_host(host.ssh_args, host.host,
                                                     script_to_end(host.lock_path()))},
               "", kTimeout, on_done);
    runtime.wait([&] { return running() < kMostAtOnce; });
  }
  if (commands.empty()) return true;
  runtime.wait([&] { return running() == 0; });
  allocations.save();
  return has_ended_all;
}

pool::AllocationLog read_allocations(const store::SweepPaths& paths) {
  pool::AllocationLog allocations(paths.allocations(), paths.folder);
  const store::SweepPaths origin{allocations.origin()};
  if (allocations.all().empty() || origin.folder == paths.folder ||
      !os::exists(origin.owner_file()) ||
      os::file_identity(origin.owner_file()) == os::file_identity(paths.owner_file()))
    return allocations;
  // Through a second mount of this very directory, the driver that is found is this process.
  const auto driver = store::find_driver(origin);
  if (driver && (driver->host != os::host_name() || driver->pid != os::process_id()))
    allocations.drop_all();
  return allocations;
}

bool remove_leftovers(Runtime& runtime, pool::AllocationLog& allocations,
                      terminal::Console& console) {
  for (const pool::Allocation& allocation : allocations.all()) {
    if (allocation.is_host()) continue;
    console.notice(
        fmt::format("removing any {} that the last run left", allocation.commands().noun));
  }
  remove_groups(runtime, allocations, console, [](const pool::Allocation& allocation) {
    return std::max(allocation.lease_expires_at, os::now() + kTimeToEnd);
  });
  allocations.save();
  return std::ranges::all_of(allocations.all(), &pool::Allocation::is_host);
}

void release_nodes(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                   Seconds deadline) {
  pool::Pools& pools = *runtime.pools();
  runtime.clear_deadline();
  const auto soon = [&] { return std::min(os::now() + kTimeToEnd, deadline); };
  bool interrupted = false;
  try {
    for (const bool only_pending : {true, false}) {
      pools.release_all(only_pending);
      runtime.wait([&] { return !pools.is_releasing(); }, soon());
    }
  } catch (const Error&) {
    interrupted = true;  // A signal came, which may have been meant for the trials.
  }
  pools.close();
  try {
    remove_groups(runtime, allocations, console,
                  [&](const auto& /*allocation*/) { return interrupted ? 0 : soon(); });
  } catch (const Error& error) {
    console.notice(
        fmt::format("{} while giving nodes back; winnow stop removes what is left", error.what()));
  }
  allocations.save();
}

}  // namespace winnow::run
