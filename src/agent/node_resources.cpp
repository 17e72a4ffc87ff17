#include "agent/node_resources.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/cpu_topology.h"
#include "agent/memory_signs.h"
#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr Seconds kMemoryReadingMaxAge = 0.05;
constexpr Seconds kLowMemoryInterval = 0.5;

// Returns the folder on which all sweeps of this host take their locks.
std::string host_locks_folder() {
  return os::variable("WINNOW_HOST_LOCKS").value_or(os::exists("/dev/shm") ? "/dev/shm" : "/tmp");
}

}  // namespace

NodeResources::NodeResources(os::Loop& loop, const protocol::HardwareQuery& query,
                             protocol::SendToDriver send, OnAnswer on_answer,
                             std::function<std::vector<pid_t>(WorkerId)> processes_of)
    : send_(std::move(send)),
      on_answer_(std::move(on_answer)),
      host_locks_(host_locks_folder()),
      cpus_(topology_.cpus, host_locks_),
      inventory_(detect_gpus(query.gpu_timeout)),
      meter_(
          loop, inventory_,
          {send_, std::move(processes_of), [this](const auto& result) { gpus_.on_scan(result); }}),
      gpus_(loop, host_locks_, inventory_, meter_,
            {.on_busy_changed = [this] { send_conditions(); },
             .on_decided = [this](const auto& claim, bool granted) { answer(claim, granted); }}),
      memory_timer_(loop, [this] { check_memory(); }) {
  hardware_.pinnable_cpus = std::ssize(topology_.cpus);
  const Amount cpus = Amount::whole(hardware_.pinnable_cpus);
  hardware_.cpus = std::min(cpus, limits_.cpu_quota().value_or(cpus));
  hardware_.memory = limits_.memory();
  for (Device& device : inventory_.devices) {
    if (device.shares_host_memory) device.gpu.memory = hardware_.memory;
  }
  add_visible_gpus(inventory_, hardware_);
}

void NodeResources::set_up(const protocol::Setup& setup) {
  gpus_.set_listed(setup.listed_gpus);
  if (setup.remote) gpus_.set_node_name(setup.remote->node);
}

void NodeResources::answer(const protocol::Claim& claim, bool granted) {
  const auto port = granted && claim.wants_port ? std::optional(take_port()) : std::nullopt;
  on_answer_(claim, {claim.ticket, granted, port});
}

void NodeResources::unclaim(const protocol::Unclaim& claimed) {
  gpus_.release(claimed.gpus);
  if (claimed.port) ports_.erase(*claimed.port);
}

void NodeResources::drop_claims() {
  std::vector<std::string> gpus;
  ports_.clear();
  for (const auto& [worker, held] : held_) {
    gpus.insert(gpus.end(), held.claimed.gpus.begin(), held.claimed.gpus.end());
    for (const auto& port : {held.port, held.torchrun_port, held.claimed.port}) {
      if (port) ports_.insert(*port);
    }
  }
  gpus_.keep_only(gpus);
}

void NodeResources::hold(const protocol::Launch& launch) {
  if (const Seconds now = os::now(); now > oom_kills_read_at_ + kMemoryReadingMaxAge) {
    oom_kills_ = count_oom_kills();
    oom_kills_read_at_ = now;
  }
  held_[launch.worker] = {{}, {}, {}, {launch.gpus, launch.claimed_port}, oom_kills_};
  meter_.add(launch.worker, launch.gpus);
}

protocol::Placed NodeResources::place(protocol::Assignment& assignment) {
  protocol::Launch& launch = assignment.launch;
  Held& held = held_.at(launch.worker);
  if (launch.cpus_to_pin > 0) {
    held.cpus =
        cpus_.pin(static_cast<std::size_t>(launch.cpus_to_pin), gpus_.numa_nodes(launch.gpus));
    launch.variables.push_back(fmt::format("WINNOW_CPUS={}", fmt::join(held.cpus, ",")));
    if (topology_.real) assignment.affinity = held.cpus;
  }
  if (launch.wants_port) {
    const std::string port = std::to_string(held.port.emplace(take_port()));
    const auto fill = [&](std::string& text) {
      text = replace_all(text, protocol::kPortMark, port);
    };
    std::ranges::for_each(launch.argv, fill);
    std::ranges::for_each(launch.variables, fill);
    std::ranges::for_each(launch.files, fill, &protocol::File::content);
    fill(launch.metrics.file);
  }
  // Any command may start torchrun, whose default port is the same for all. [env] still wins.
  if (launch.workers == 1 && !launch.function) {
    try {
      launch.variables.insert(
          launch.variables.begin(),
          fmt::format("PET_MASTER_PORT={}", held.torchrun_port.emplace(take_port())));
    } catch (const SystemError&) {
      held.torchrun_port.reset();  // A node without a network can still run other programs.
    }
  }
  return {launch.worker, held.cpus, held.port};
}

void NodeResources::release(protocol::Ended& ended) {
  const Held held = std::move(held_.extract(ended.worker).mapped());
  if (ended.exit_code != 0) oom_kills_ = count_oom_kills();
  if (oom_kills_ > held.oom_kills) on_oom_kill(ended);
  if (ended.may_have_lacked == protocol::Memory::kGpu) gpus_.forget_scan(held.claimed.gpus);
  meter_.remove(ended.worker, held.claimed.gpus);
  cpus_.unpin(held.cpus);
  unclaim(held.claimed);
  if (held.port) ports_.erase(*held.port);
  if (held.torchrun_port) ports_.erase(*held.torchrun_port);
  check_memory();  // The driver would start another trial in the freed slot.
}

std::int64_t NodeResources::take_port() {
  constexpr int kMostTries = 1000;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const std::int64_t port = os::free_port(); ports_.insert(port).second) return port;
  }
  throw SystemError("cannot find a free port");
}

void NodeResources::check_memory() {
  const Seconds now = os::now();
  if (!low_memory_ && now - memory_read_at_ < kMemoryReadingMaxAge) return;
  memory_read_at_ = now;
  const Bytes available = limits_.available_memory();
  const Bytes floor = std::min(limits_.memory() / 20, 2 * kGiB);
  // Resuming takes more free memory than pausing, so that admission does not flap.
  const bool low = available < (low_memory_ ? floor * 3 / 2 : floor);
  if (low) memory_timer_.fire_by(now + kLowMemoryInterval);
  if (low == low_memory_.has_value()) return;
  low_memory_ = low ? std::optional(available) : std::nullopt;
  send_conditions();
}

void NodeResources::set_importing(bool importing) {
  if (std::exchange(importing_, importing) != importing) send_conditions();
}

void NodeResources::set_shortage(const std::string& cause) {
  if (std::exchange(shortage_, cause) != cause) send_conditions();
}

void NodeResources::send_conditions() {
  send_(protocol::Conditions{gpus_.busy(), low_memory_, importing_, shortage_});
}

}  // namespace winnow::agent
