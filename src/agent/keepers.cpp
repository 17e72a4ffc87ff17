#include "agent/keepers.h"

#include <csignal>

#include "agent/keeper.h"
#include "os/process_tree.h"

namespace winnow::agent {

Keepers::Keepers(os::Loop& loop, std::function<void(const protocol::ToDriver&)> on_message)
    : loop_(loop), on_message_(std::move(on_message)) {
  os::adopt_orphans();
}

void Keepers::launch(protocol::Launch launch) {
  if (idle_.empty()) idle_.push_back(&start_keeper());
  Keeper& keeper = *idle_.back();
  idle_.pop_back();
  keeper.worker = launch.worker;
  busy_[launch.worker] = &keeper;
  send(keeper, std::move(launch));
}

void Keepers::stop(const protocol::Stop& stop) {
  if (const auto busy = busy_.find(stop.worker); busy != busy_.end()) send(*busy->second, stop);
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
  idle_.clear();
  busy_.clear();
  lost_.clear();
  keepers_.clear();
  reap();
}

void Keepers::reap() {
  const os::Harvest harvest = os::reap_children();
  all_gone_ = dismissed_ && !harvest.children_left;
  bool orphans_possible = !lost_.empty() || (dismissed_ && living_.size() <= harvest.reaped.size());
  for (const os::Reaped& child : harvest.reaped) {
    if (std::erase(living_, child.pid) > 0 && child.exit_code != 0) orphans_possible = true;
  }
  if (!orphans_possible) return;
  if (!os::descendants(living_).empty()) {
    os::signal_descendants(SIGKILL, 0, living_);  // their deaths bring us here again
    return;
  }
  for (const WorkerId worker : std::exchange(lost_, {})) {
    on_message_(protocol::Ended{.worker = worker, .ending = protocol::Ending::kLost});
  }
}

Keepers::Keeper& Keepers::start_keeper() {
  auto ends = os::make_socket_pair();
  std::vector<int> kept = shared_fds_;
  kept.push_back(ends.second.get());
  const pid_t pid =
      os::fork_child("winnow-keeper", kept, [&] { run_keeper(std::move(ends.second)); });
  living_.push_back(pid);
  Keeper& keeper = keepers_.emplace_back();
  keeper.pid = pid;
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
  while (const auto message = keeper.decoder.next()) {
    if (const auto* ended = std::get_if<protocol::Ended>(&*message)) {
      busy_.erase(ended->worker);
      keeper.worker.reset();
      idle_.push_back(&keeper);
    }
    on_message_(*message);
  }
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
