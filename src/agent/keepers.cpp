#include "agent/keepers.h"

#include <algorithm>
#include <csignal>

#include "agent/keeper.h"
#include "base/overloaded.h"
#include "os/host.h"
#include "os/orphans.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kTimeToReport = 2;
constexpr Seconds kTimeToSuspend = 20;  // A keeper may be building its tree.
constexpr Seconds kTimeToDie = 0.5;
// The agent needs some descriptors for itself, to read /proc and to find ports.
constexpr int kSpareFds = 8;

void wake(pid_t pid) {
  if (pid != 0) os::signal_processes({pid}, SIGCONT);
}

}  // namespace

Keepers::Keepers(os::Loop& loop, Callbacks callbacks)
    : loop_(loop), callbacks_(std::move(callbacks)), overdue_(loop, [this] { kill_overdue(); }) {
  os::become_subreaper();
}

void Keepers::launch(const protocol::Assignment& assignment, ForkServer* server) {
  const pid_t server_pid = server != nullptr ? server->pid() : 0;
  // The idle keepers come first.
  auto keeper = std::ranges::find_if(keepers_, [&](const Keeper& one) {
    return one.worker || (!one.is_retiring && one.server == server_pid);
  });
  if (keeper == keepers_.end() || keeper->worker) keeper = start_keeper(server);
  keepers_.splice(keepers_.end(), keepers_, keeper);
  keeper->worker = assignment.launch.worker;
  grace_ = assignment.launch.grace;
  wake(keeper->pid);
  send(*keeper, assignment);
}

bool Keepers::has(WorkerId worker) const {
  return std::ranges::count(keepers_, worker, &Keeper::worker) > 0;
}

std::vector<pid_t> Keepers::processes_of(WorkerId worker) const {
  const auto keeper = std::ranges::find(keepers_, worker, &Keeper::worker);
  return keeper != keepers_.end() && keeper->pid != 0 ? os::descendants_of(keeper->pid)
                                                      : std::vector<pid_t>();
}

void Keepers::add_server(pid_t pid, std::function<void(const os::Reaped&)> on_exit) {
  live_children_.push_back(pid);
  servers_[pid] = std::move(on_exit);
}

bool Keepers::is_busy(pid_t server) const {
  return std::ranges::any_of(keepers_,
                             [&](const Keeper& one) { return one.worker && one.server == server; });
}

void Keepers::stop(const protocol::Stop& stop) {
  const auto keeper = std::ranges::find(keepers_, std::optional(stop.worker), &Keeper::worker);
  if (keeper == keepers_.end()) return;
  wake(keeper->pid);
  send(*keeper, stop);
  const Seconds grace = stop.when == protocol::Stop::When::kKill ? 0 : grace_;
  keeper->overdue_at = os::now() + grace + kTimeToReport;
  overdue_.fire_by(keeper->overdue_at);
}

void Keepers::suspend_all() {
  for (Keeper& keeper : keepers_) {
    if (!keeper.worker) continue;
    wake(keeper.pid);
    send(keeper, protocol::Suspend{});
    keeper.overdue_at = os::now() + grace_ + kTimeToSuspend;
    overdue_.fire_by(keeper.overdue_at);
  }
}

void Keepers::resume(WorkerId worker, Seconds lease_expires_at) {
  const auto keeper = std::ranges::find(keepers_, std::optional(worker), &Keeper::worker);
  if (keeper != keepers_.end()) send(*keeper, protocol::Continue{lease_expires_at});
}

void Keepers::retire_all() {
  for (Keeper& keeper : keepers_) keeper.is_retiring = true;
  drop_retired();
}

void Keepers::drop_idle() {
  keepers_.remove_if([](const Keeper& keeper) { return !keeper.worker; });
}

void Keepers::kill_overdue() {
  const Seconds now = os::now();
  if (phase_ != Phase::kRunning) {
    if (now >= all_overdue_at_) os::signal_processes(os::descendants(), SIGKILL);
    overdue_.fire_by(now < all_overdue_at_ ? all_overdue_at_ : now + kTimeToReport);
    return;
  }
  for (auto next = keepers_.begin(); next != keepers_.end();) {
    const auto keeper = next++;  // Killing a keeper may erase it.
    // While its messages are not read, a keeper cannot show that it is alive.
    if (paused_) keeper->overdue_at = std::max(keeper->overdue_at, now + kTimeToReport);
    if (now < keeper->overdue_at) {
      if (keeper->overdue_at != kNever) overdue_.fire_by(keeper->overdue_at);
    } else if (keeper->pid != 0) {
      kill(keeper);
    }
  }
}

// A keeper that is stuck in the kernel neither closes its socket nor hands its children over.
void Keepers::kill(Iterator keeper) {
  std::vector<pid_t> tree = os::descendants_of(keeper->pid);
  tree.push_back(keeper->pid);
  if (!std::ranges::all_of(tree, os::is_dying)) {
    os::signal_processes(tree, SIGKILL);
    overdue_.fire_by(os::now() + kTimeToDie);
    return;
  }
  const WorkerId worker = keeper->worker.value_or(WorkerId());
  keepers_.erase(keeper);
  callbacks_.on_end({.worker = worker, .ending = protocol::Ending::kLost});
}

void Keepers::renew(Seconds lease_expires_at) {
  for (const Keeper& keeper : keepers_) {
    if (keeper.worker) send(keeper, protocol::LeaseRenewed{lease_expires_at});
  }
}

void Keepers::pause_reading(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  for (const Keeper& keeper : keepers_) keeper.stream->pause_reading(paused);
}

void Keepers::dismiss() {
  phase_ = Phase::kDismissed;
  // A fork server has a few seconds for its clean-up.
  all_overdue_at_ = std::min(all_overdue_at_, os::now() + grace_ + (2 * kTimeToReport));
  overdue_.fire_by(all_overdue_at_);
  std::ranges::for_each(live_children_, wake);
  lost_.clear();
  keepers_.clear();
  reap();
}

void Keepers::reap() {
  const os::ReapResult result = os::reap_children();
  const bool dismissed = phase_ != Phase::kRunning;
  if (dismissed) phase_ = result.children_left ? Phase::kDismissed : Phase::kAllGone;
  for (const os::Reaped& child : result.reaped) {
    if (std::erase(live_children_, child.pid) > 0 && child.exit_code != 0) orphans_possible_ = true;
    if (servers_.contains(child.pid)) on_server_exit(child);
  }
  if (!orphans_possible_ && lost_.empty() && !(dismissed && live_children_.empty())) return;
  // A keeper that has not sent its pid yet would be taken for an orphan.
  if (std::ranges::count(keepers_, 0, &Keeper::pid) > 0) return;
  if (std::vector<pid_t> orphans = os::descendants(live_children_); !orphans.empty()) {
    os::signal_processes(std::move(orphans), SIGKILL);  // Their SIGCHLD leads here again.
    return;
  }
  orphans_possible_ = false;
  for (const WorkerId worker : std::exchange(lost_, {})) {
    callbacks_.on_end({.worker = worker, .ending = protocol::Ending::kLost});
  }
}

void Keepers::on_server_exit(const os::Reaped& exit) {
  orphans_possible_ = true;
  for (Keeper& keeper : keepers_)
    keeper.is_retiring = keeper.is_retiring || keeper.server == exit.pid;
  drop_retired();
  servers_.extract(exit.pid).mapped()(exit);
}

// A keeper exits when its socket closes.
void Keepers::drop_retired() {
  keepers_.remove_if([](const Keeper& keeper) { return keeper.is_retiring && !keeper.worker; });
}

Keepers::Iterator Keepers::start_keeper(ForkServer* server) {
  os::check_spare_fds(kSpareFds);
  auto ends = os::make_socket_pair();
  std::vector<int> kept = shared_fds_;
  kept.insert(kept.begin(), ends.second.get());
  const bool is_from_server = server != nullptr && server->ask_for_keeper(kept);
  const pid_t pid = is_from_server ? 0 : os::fork_child(kKeeperName, kept, [&] {
    run_keeper(std::move(ends.second));
  });
  if (!is_from_server) live_children_.push_back(pid);
  const auto keeper = keepers_.emplace(keepers_.end());
  keeper->pid = pid;
  keeper->server = is_from_server ? server->pid() : 0;
  keeper->stream = std::make_unique<os::Stream>(
      loop_, std::move(ends.first), os::Fd(),
      os::Stream::Callbacks{.on_data = [this, keeper](auto bytes) { on_data(keeper, bytes); },
                            .on_end = [this, keeper] { on_disconnect(keeper); },
                            .on_drained = {}});
  keeper->stream->pause_reading(paused_);
  return keeper;
}

void Keepers::on_data(Iterator keeper, std::string_view bytes) {
  keeper->decoder.feed(bytes);
  const bool was_unknown = keeper->pid == 0;
  while (auto message = keeper->decoder.next()) {
    match(
        *message,
        [&](protocol::KeeperStarted started) {
          keeper->pid = live_children_.emplace_back(static_cast<pid_t>(started.pid));
        },
        [&](protocol::AwaitingSave) {
          keeper->overdue_at = os::now() + grace_ + kTimeToReport + 1;
        },
        [&](protocol::KeeperRetiring) { keeper->is_retiring = true; },
        [&](protocol::Suspended) {
          keeper->overdue_at = kNever;
          if (const auto worker = keeper->worker) callbacks_.on_suspended(*worker);
        },
        [&](protocol::Ended& ended) {
          keeper->worker.reset();
          keeper->overdue_at = kNever;
          keepers_.splice(keepers_.begin(), keepers_, keeper);
          callbacks_.on_end(std::move(ended));
        },
        [&](auto& report) { callbacks_.on_report(std::move(report)); });
  }
  if (keeper->is_retiring) drop_retired();
  if (was_unknown) reap();
}

void Keepers::on_disconnect(Iterator keeper) {
  if (const auto worker = keeper->worker) lost_.push_back(*worker);
  std::erase(live_children_, keeper->pid);
  keepers_.erase(keeper);
  reap();
}

void Keepers::send(const Keeper& keeper, const protocol::ToKeeper& message) {
  std::string frame;
  protocol::encode(message, frame);
  keeper.stream->write(frame);
}

}  // namespace winnow::agent
