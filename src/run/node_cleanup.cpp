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

// The agent gives up when its socket is gone. Its lock file has the tag of its processes, which
// holds its pid. The script prints "ending" if any is left, and otherwise the boot's id, with which
// the lock's name starts.
std::string script_to_end(const std::string& lock_path) {
  return fmt::format(R"sh(lock={}
rm -f "$lock{}"
[ -f "$lock" ] || exit 0
tag=$(cut -d' ' -f2 "$lock") tries=0
while [ -s "$lock" ] && {{ kill -0 "$(echo "$tag" | cut -d, -f2)" ||
  grep -qsF "WINNOW_AGENT=$tag" /proc/[0-9]*/environ; }} 2>/dev/null; do
  [ $((tries += 1)) -le 50 ] || {{ echo ending; exit 0; }}
  sleep 0.1
done
cat /proc/sys/kernel/random/boot_id)sh",
                     shell_quote(lock_path), protocol::kHoldSocketSuffix);
}

// Asks one host until its trials are gone, or their lease is over anyway.
class HostCleanup {
 public:
  HostCleanup(os::Loop& loop, pool::Allocation host) : command_(loop), host_(std::move(host)) {
    ask();
  }

  [[nodiscard]] bool is_running() const { return command_.is_running(); }
  [[nodiscard]] const pool::Allocation& host() const { return host_; }
  [[nodiscard]] const std::string& failure() const { return reply_.failure; }
  [[nodiscard]] bool has_proof() const {
    return reply_.output.find(split(host_.name, ' ')[0]) != std::string::npos;
  }

 private:
  void ask() {
    constexpr Seconds kTimeout = 30;
    const pool::Argv argv =
        pool::kind_of(host_.type)
            .run_on_host(host_.ssh_args, host_.host, script_to_end(host_.lock_path()));
    command_.start({argv}, "", kTimeout, [this](const os::Captured& reply) {
      reply_ = reply;
      if (reply.output.ends_with("ending\n") && os::now() < started_at_ + host_.term) ask();
    });
  }

  os::AsyncCapture command_;
  pool::Allocation host_;
  Seconds started_at_ = os::now();
  os::Captured reply_;
};

}  // namespace

bool end_held_trials(Runtime& runtime, pool::AllocationLog& allocations, terminal::Console& console,
                     const std::vector<config::Pool>& spared) {
  constexpr std::int64_t kMostAtOnce = 8;
  std::list<HostCleanup> cleanups;
  const auto running = [&] { return std::ranges::count_if(cleanups, &HostCleanup::is_running); };
  for (const pool::Allocation& host : allocations.all()) {
    const auto adopts = [&](const config::Pool& pool) {
      return std::ranges::count(pool.engine.hosts, host.host, &Host::name) > 0;
    };
    if (!host.may_hold_trials(os::now()) || std::ranges::any_of(spared, adopts)) continue;
    console.notice("ending any trials that the last run left on " + printable(host.host));
    cleanups.emplace_back(runtime.loop(), host);
    runtime.wait([&] { return running() < kMostAtOnce; });
  }
  if (cleanups.empty()) return true;
  runtime.wait([&] { return running() == 0; });
  for (const HostCleanup& cleanup : cleanups) {
    const pool::Allocation& host = cleanup.host();
    if (cleanup.has_proof()) {
      allocations.drop(host.name);
    } else if (cleanup.failure().empty()) {
      allocations.end_hold(host.host);
    } else {
      console.notice(fmt::format("warning: {} may keep its trials until its hold is over: {}",
                                 printable(host.host), cleanup.failure()));
    }
  }
  allocations.save();
  return std::ranges::all_of(cleanups, [](const auto& one) { return one.failure().empty(); });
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
