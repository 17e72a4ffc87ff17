#include "agent/gpu_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr Seconds kShortestInterval = 0.25;
constexpr Seconds kLongestInterval = 5;
constexpr Seconds kShortestPause = 2;  // It doubles with each failure in a row.
constexpr Seconds kLongestPause = 300;
constexpr Seconds kStillGrowing = 1;
constexpr Bytes kNoise = 32 * kMiB;  // Any context takes more.

bool has_gpu_library(const std::vector<pid_t>& processes) {
  return std::ranges::any_of(processes, [](pid_t pid) {
    const std::string maps = os::read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    return maps.find("libcuda") != std::string::npos || maps.find("libamdhip") != std::string::npos;
  });
}

// A process in a container may be a trial's, as with `docker run`. Such a one has several numbers.
bool is_beside_us(std::int64_t pid) {
  const std::string status = os::read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return status.find(fmt::format("NSpid:\t{}\n", pid)) != std::string::npos;
}

}  // namespace

GpuMeter::GpuMeter(os::Loop& loop, const GpuInventory& inventory, Callbacks callbacks)
    : inventory_(inventory),
      callbacks_(std::move(callbacks)),
      scan_(loop, inventory, [this](const GpuScan::Result& result) { on_scan(result); }),
      timer_(loop, [this] { scan(); }) {}

bool GpuMeter::can_measure(const std::string& id) const {
  const Device* device = inventory_.find(id);
  return device != nullptr && !device->process_key.empty() && os::now() >= no_scan_until_;
}

void GpuMeter::watch(const protocol::Claim& claim) {
  for (const std::string& id : claim.gpus) uses_[id].is_left_idle = claim.leaves_gpus_idle;
}

void GpuMeter::add(WorkerId worker, const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    uses_[id].holders.push_back({{worker}, os::now()});
    if (!can_measure(id)) callbacks_.send(protocol::GpuLoad{id});
  }
  if (!ids.empty()) scan_later(cost_);
}

void GpuMeter::remove(WorkerId worker, const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    Use& use = uses_[id];
    std::erase_if(use.holders, [&](const Holder& holder) { return holder.load.worker == worker; });
    use.left_at = os::now();
  }
}

void GpuMeter::scan_later(Seconds cost) {
  const Seconds now = os::now();
  Seconds interval = kNever;
  for (const auto& [id, use] : uses_) {
    if (use.holders.empty() || !can_measure(id)) continue;
    const Seconds age = now - use.holders.back().started_at;
    interval = std::min(
        interval, std::clamp(age / 20, use.is_left_idle ? 1 : kShortestInterval, kLongestInterval));
  }
  if (interval != kNever) timer_.fire_by(now + std::max(interval, 4 * cost));
}

void GpuMeter::on_scan(const GpuScan::Result& result) {
  cost_ = os::now() - result.began;
  if (!result.failure.empty()) {
    if (pause_ == 0) {
      callbacks_.send(
          protocol::Warning{std::nullopt, "cannot tell how the GPUs are used: " + result.failure});
    }
    pause_ = std::min(std::max({2 * pause_, kShortestPause, 10 * cost_}), kLongestPause);
    no_scan_until_ = os::now() + pause_;
  } else if (result.loads) {
    pause_ = 0;
  }
  for (auto& [id, use] : uses_) {
    const Device* device = inventory_.find(id);
    // The total may still hold what a worker had that has left since.
    const bool is_stale =
        use.left_at > result.began && (!has_found_own_process_ || use.holders.empty());
    if (device == nullptr || is_stale || (!result.loads && result.failure.empty())) continue;
    protocol::GpuLoad message{id, result.loads && result.loads->contains(device->process_key)};
    if (result.loads && message.is_measured) {
      const DeviceLoad& load = result.loads->at(device->process_key);
      message.utilization = load.utilization;
      message.of_others = attribute(use, load);
      if (use.left_at > result.began) message.of_others = std::min(message.of_others, use.unlisted);
      for (const Holder& holder : use.holders) message.holders.push_back(holder.load);
    }
    callbacks_.send(message);
  }
  scan_later(cost_);
  callbacks_.on_scan(result);
}

Bytes GpuMeter::attribute(Use& use, const DeviceLoad& load) {
  std::vector<DeviceLoad::Process> unowned = load.processes;
  std::vector<Bytes> listed;
  Bytes ours = 0;
  for (Holder& holder : use.holders) {
    const std::vector<pid_t> processes = callbacks_.processes_of(holder.load.worker);
    Bytes& memory = listed.emplace_back();
    std::erase_if(unowned, [&](const DeviceLoad::Process& process) {
      const bool is_its = std::ranges::count(processes, process.pid) > 0;
      memory += is_its ? process.memory : 0;
      return is_its;
    });
    ours += memory;
    if (holder.load.memory == 0 && !holder.load.has_gpu_library)
      holder.load.has_gpu_library = has_gpu_library(processes);
  }
  has_found_own_process_ = has_found_own_process_ || ours > 0;
  if (has_found_own_process_) {
    for (std::size_t i = 0; i < listed.size(); ++i) use.holders[i].load.memory = listed[i];
    const Bytes others = std::max<Bytes>(load.used - ours, 0);
    if (os::now() - use.left_at > cost_) use.unlisted = others;
    return others;
  }
  Bytes beside_us = 0;
  for (const DeviceLoad::Process& process : unowned)
    beside_us += is_beside_us(process.pid) ? process.memory : 0;
  const Bytes rest = std::max<Bytes>(load.used - beside_us, 0);
  use.unlisted = std::min(use.unlisted, rest);
  if (!spread(use, rest - use.unlisted)) use.unlisted = rest;
  return use.unlisted + beside_us;
}

// Makes the holders' memory add up to the total. Returns false if it cannot be theirs.
bool GpuMeter::spread(Use& use, Bytes total) {
  const Seconds now = os::now();
  Bytes held = 0;
  std::vector<Holder*> all;
  std::vector<Holder*> growing;
  for (Holder& holder : use.holders) {
    held += holder.load.memory;
    if (use.is_left_idle && !holder.load.has_gpu_library) continue;
    all.push_back(&holder);
    if (holder.load.memory == 0 || now - holder.grew_at < kStillGrowing) growing.push_back(&holder);
  }
  if (all.empty()) return false;
  if (total < held) {
    for (Holder& holder : use.holders) {
      const double part = static_cast<double>(holder.load.memory) / static_cast<double>(held);
      holder.load.memory = static_cast<Bytes>(part * static_cast<double>(total));
    }
  } else if (total > held + kNoise) {
    const std::vector<Holder*>& takers = growing.empty() ? all : growing;
    for (Holder* holder : takers) {
      holder->load.memory += (total - held) / std::ssize(takers);
      holder->grew_at = now;
    }
  }
  return true;
}

}  // namespace winnow::agent
