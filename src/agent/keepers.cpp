#include "agent/keepers.h"

#include <algorithm>
#include <csignal>

#include "agent/keeper.h"
#include "os/host.h"
#include "os/orphans.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kTimeToReport = 2;
constexpr Seconds kTimeToDie = 0.5;
// The agent needs some for itself, to read /proc and to find ports.
constexpr int kSpareFds = 8;

void wake(pid_t pid) {
  if (pid != 0) os::signal_processes({pid}, SIGCONT);
}

}  // namespace

Keepers::Keepers(os::Loop& loop, std::function<void(const protocol::ToDriver&)> on_message)
    : loop_(loop), on_message_(std::move(on_message)), overdue_(loop, [this] { kill_overdue(); }) {
  os::adopt_orphans();
}

void Keepers::launch(const protocol::Launch& launch, ForkServer* server) {
  const auto last_used = std::ranges::find(idle_.rbegin(), idle_.rend(),
                                           server != nullptr ? server->pid() : 0, &Keeper::server);
  Keeper& keeper = last_used != idle_.rend() ? **last_used : start_keeper(server);
  std::erase(idle_, &keeper);
  keeper.worker = launch.worker;
  busy_[launch.worker] = &keeper;
  grace_ = launch.grace;
  wake(keeper.pid);
  send(keeper, launch);
}

void Keepers::add_server(pid_t pid, std::function<void(const os::Reaped&)> on_exit) {
  living_.push_back(pid);
  servers_[pid] = std::move(on_exit);
}

bool Keepers::is_busy(pid_t server) const {
  return std::ranges::any_of(busy_, [&](const auto& one) { return one.second->server == server; });
}

void Keepers::stop(const protocol::Stop& stop) {
  const auto busy = busy_.find(stop.worker);
  if (busy == busy_.end()) return;
  Keeper& keeper = *busy->second;
  wake(keeper.pid);
  send(keeper, stop);
  const Seconds grace = stop.when == protocol::Stop::When::kKill ? 0 : grace_;
  keeper.overdue_at = os::now() + grace + kTimeToReport;
  overdue_.fire_by(keeper.overdue_at);
}

void Keepers::drop_idle() {
  for (Keeper* keeper : idle_) keeper->is_spent = true;
  drop_spent();
}

void Keepers::kill_overdue() {
  const Seconds now = os::now();
  if (dismissed_) {
    if (now >= all_overdue_at_) os::signal_processes(os::descendants(), SIGKILL);
    overdue_.fire_by(now < all_overdue_at_ ? all_overdue_at_ : now + kTimeToReport);
    return;
  }
  for (const auto& [worker, keeper] : std::map(busy_)) {
    // While its messages are not read, a keeper cannot show that it is alive.
    if (paused_) keeper->overdue_at = std::max(keeper->overdue_at, now + kTimeToReport);
    if (now < keeper->overdue_at) {
      if (keeper->overdue_at != kNever) overdue_.fire_by(keeper->overdue_at);
    } else if (keeper->pid != 0) {
      kill(*keeper);
    }
  }
}

// A keeper that is stuck in the kernel neither closes its socket nor hands its children over.
void Keepers::kill(Keeper& keeper) {
  std::vector<pid_t> tree = os::descendants_of(keeper.pid);
  tree.push_back(keeper.pid);
  if (!std::ranges::all_of(tree, os::is_dying)) {
    os::signal_processes(tree, SIGKILL);
    overdue_.fire_by(os::now() + kTimeToDie);
    return;
  }
  const auto worker = std::exchange(keeper.worker, std::nullopt).value_or(WorkerId());
  busy_.erase(worker);
  keeper.is_spent = true;
  drop_spent();
  on_message_(protocol::Ended{.worker = worker, .ending = protocol::Ending::kLost});
}

void Keepers::renew(const protocol::Renewal& renewal) {
  for (const auto& [worker, keeper] : busy_) send(*keeper, renewal);
}

void Keepers::pause_reading(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  for (const Keeper& keeper : keepers_) keeper.stream->pause_reading(paused);
}

void Keepers::dismiss() {
  dismissed_ = true;
  // A fork server has a few seconds for its clean-up.
  all_overdue_at_ = std::min(all_overdue_at_, os::now() + grace_ + (2 * kTimeToReport));
  overdue_.fire_by(all_overdue_at_);
  std::ranges::for_each(living_, wake);
  idle_.clear();
  busy_.clear();
  lost_.clear();
  keepers_.clear();
  reap();
}

void Keepers::reap() {
  const os::ReapResult harvest = os::reap_children();
  all_gone_ = dismissed_ && !harvest.children_left;
  for (const os::Reaped& child : harvest.reaped) {
    if (std::erase(living_, child.pid) > 0 && child.exit_code != 0) orphans_possible_ = true;
    if (servers_.contains(child.pid)) on_server_exit(child);
  }
  if (!orphans_possible_ && lost_.empty() && !(dismissed_ && living_.empty())) return;
  // One that has yet to introduce itself would be taken for an orphan.
  if (std::ranges::count(keepers_, 0, &Keeper::pid) > 0) return;
  if (std::vector<pid_t> orphans = os::descendants(living_); !orphans.empty()) {
    os::signal_processes(std::move(orphans), SIGKILL);  // their deaths bring us here again
    return;
  }
  orphans_possible_ = false;
  for (const WorkerId worker : std::exchange(lost_, {})) {
    on_message_(protocol::Ended{.worker = worker, .ending = protocol::Ending::kLost});
  }
}

void Keepers::on_server_exit(const os::Reaped& exit) {
  orphans_possible_ = true;
  for (Keeper& keeper : keepers_) keeper.is_spent = keeper.is_spent || keeper.server == exit.pid;
  drop_spent();
  servers_.extract(exit.pid).mapped()(exit);
}

// They exit when their sockets close.
void Keepers::drop_spent() {
  std::erase_if(idle_, [](const Keeper* keeper) { return keeper->is_spent; });
  keepers_.remove_if([](const Keeper& keeper) { return keeper.is_spent && !keeper.worker; });
}

Keepers::Keeper& Keepers::start_keeper(ForkServer* server) {
  os::check_spare_fds(kSpareFds);
  auto ends = os::make_socket_pair();
  std::vector<int> kept = shared_fds_;
  kept.insert(kept.begin(), ends.second.get());
  const bool is_served = server != nullptr && server->ask_for_keeper(kept);
  const pid_t pid =
      is_served ? 0
                : os::fork_child(kKeeperName, kept, [&] { run_keeper(std::move(ends.second)); });
  if (!is_served) living_.push_back(pid);
  Keeper& keeper = keepers_.emplace_back();
  keeper.pid = pid;
  keeper.server = is_served ? server->pid() : 0;
  keeper.stream = std::make_unique<os::Stream>(
      loop_, std::move(ends.first), os::Fd(),
      os::Stream::Callbacks{.on_data = [this, &keeper](auto bytes) { on_data(keeper, bytes); },
                            .on_end = [this, &keeper] { on_death(keeper); },
                            .on_drained = {}});
  keeper.stream->pause_reading(paused_);
  return keeper;
}

void Keepers::on_data(Keeper& keeper, std::string_view bytes) {
  keeper.decoder.feed(bytes);
  const bool was_unknown = keeper.pid == 0;
  while (const auto message = keeper.decoder.next()) {
    if (const auto* introduced = std::get_if<protocol::Introduced>(&*message)) {
      keeper.pid = living_.emplace_back(static_cast<pid_t>(introduced->pid));
      continue;
    }
    if (std::holds_alternative<protocol::Ping>(*message)) {
      keeper.overdue_at = os::now() + grace_ + kTimeToReport + 1;
      continue;
    }
    if (std::holds_alternative<protocol::Leaving>(*message)) {
      keeper.is_spent = true;
      continue;
    }
    if (const auto* ended = std::get_if<protocol::Ended>(&*message)) {
      busy_.erase(ended->worker);
      keeper.worker.reset();
      keeper.overdue_at = kNever;
      if (!keeper.is_spent) idle_.push_back(&keeper);
    }
    on_message_(*message);
  }
  if (keeper.is_spent) drop_spent();
  if (was_unknown) reap();
}

void Keepers::on_death(Keeper& keeper) {
  if (keeper.worker) {
    busy_.erase(*keeper.worker);
    lost_.push_back(*keeper.worker);
  }
  std::erase(living_, keeper.pid);
  std::erase(idle_, &keeper);
  keepers_.remove_if([&](const Keeper& other) { return &other == &keeper; });
  reap();
}

void Keepers::send(Keeper& keeper, const protocol::ToAgent& message) {
  std::string frame;
  protocol::encode(message, frame);
  keeper.stream->write(frame);
}

}  // namespace winnow::agent
