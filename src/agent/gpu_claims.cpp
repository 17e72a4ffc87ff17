#include "agent/gpu_claims.h"

#include <algorithm>

#include "os/host.h"

namespace winnow::agent {
namespace {

using protocol::kAnotherSweep;

// Short trials must not each wait for nvidia-smi.
constexpr Seconds kScanMaxAge = 2;
constexpr Seconds kScanMaxAgeInUse = 30;
constexpr Seconds kRecheckInterval = 1;
constexpr Seconds kRescanInterval = 0.2;
// The vendor's figure for use covers up to the last second.
constexpr Seconds kUtilizationLag = 1.5;
constexpr double kComputing = 0.25;  // A desktop stays below this.
constexpr Bytes kSmallestContext = 64 * kMiB;

bool is_computing(const DeviceLoad& load) {
  return load.utilization >= kComputing &&
         (load.used >= kSmallestContext || !load.processes.empty());
}

std::string find_program(const Gpu& gpu, const DeviceLoad& load) {
  const bool is_full = gpu.memory > 0 && load.used > gpu.memory / 10 * 9;
  if (!is_computing(load) && !is_full) return "";
  if (load.processes.empty()) return "another program";
  return "process " +
         std::to_string(std::ranges::max(load.processes, {}, &DeviceLoad::Process::memory).pid);
}

}  // namespace

GpuClaims::GpuClaims(os::Loop& loop, os::HostLocks& host_locks, const GpuInventory& inventory,
                     GpuMeter& meter, Callbacks callbacks)
    : host_locks_(host_locks),
      inventory_(inventory),
      meter_(meter),
      callbacks_(std::move(callbacks)),
      recheck_(loop, [this] { recheck_busy(); }),
      rescan_(loop, [this] { decide(); }) {}

void GpuClaims::claim(protocol::Claim claim) {
  meter_.watch(claim);
  waiting_.push_back(std::move(claim));
  decide();
}

void GpuClaims::release(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    Use& use = uses_[id];
    if (--use.trials > 0) continue;
    use.idle_since = os::now();
    unlock(id);
  }
}

void GpuClaims::keep_only(const std::vector<std::string>& ids) {
  waiting_.clear();
  for (const auto& [id, use] : uses_) {
    while (use.trials > std::ranges::count(ids, id)) release({id});
  }
}

void GpuClaims::forget_scan(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) uses_[id].scanned_at = 0;
}

void GpuClaims::unlock(const std::string& id) {
  if (std::exchange(uses_[id].is_locked, false)) host_locks_.release(lock_name(id));
}

std::vector<protocol::BusyGpu> GpuClaims::busy() const {
  std::vector<protocol::BusyGpu> all;
  for (const auto& [id, use] : uses_) {
    if (!use.other_user.empty()) all.push_back({id, use.other_user});
  }
  return all;
}

std::vector<std::int64_t> GpuClaims::numa_nodes(const std::vector<std::string>& ids) const {
  std::vector<std::int64_t> nodes;
  for (const std::string& id : ids) {
    const Device* device = inventory_.find(id);
    if (device != nullptr && device->numa) nodes.push_back(*device->numa);
  }
  return nodes;
}

std::string GpuClaims::lock_name(const std::string& id) const {
  const Device* device = inventory_.find(id);
  return "gpu " + (device != nullptr ? device->uuid : scope_ + id);
}

bool GpuClaims::needs_scan(const std::string& id) {
  const Use& use = uses_[id];
  const Seconds now = os::now();
  const Seconds max_age = now - use.idle_since < kScanMaxAge ? kScanMaxAgeInUse : kScanMaxAge;
  return use.trials == 0 && now - use.scanned_at > max_age && meter_.can_measure(id);
}

void GpuClaims::decide() {
  std::erase_if(waiting_, [&](const protocol::Claim& claim) {
    if (!claim.leaves_gpus_idle &&
        std::ranges::any_of(claim.gpus, [&](const std::string& id) { return needs_scan(id); }))
      return false;
    callbacks_.on_decided(claim, try_grant(claim));
    return true;
  });
  if (!waiting_.empty()) meter_.scan();
}

bool GpuClaims::try_grant(const protocol::Claim& claim) {
  std::vector<std::string> taken;
  for (const std::string& id : claim.gpus) {
    Use& use = uses_[id];
    if (claim.leaves_gpus_idle) {
      unlock(id);
    } else if (use.is_locked ||
               (use.program.empty() && host_locks_.try_acquire_alone(lock_name(id)))) {
      use.is_locked = true;
      set_other_user(id, "");
    } else {
      const bool by_sweep = use.program.empty() || host_locks_.is_held_elsewhere(lock_name(id));
      set_other_user(id, by_sweep ? kAnotherSweep : use.program);
      continue;
    }
    ++use.trials;
    taken.push_back(id);
  }
  if (taken.size() == claim.gpus.size()) return true;
  release(taken);
  return false;
}

void GpuClaims::set_other_user(const std::string& id, const std::string& user) {
  // The spread keeps two sweeps that each found the other's lock from doing so for ever.
  const Seconds spread = static_cast<double>(os::process_id() % 16) / 100;
  if (!user.empty()) recheck_.fire_by(os::now() + kRecheckInterval + spread);
  if (std::exchange(uses_[id].other_user, user) != user) callbacks_.on_busy_changed();
}

void GpuClaims::recheck_busy() {
  for (const protocol::BusyGpu& gpu : busy()) {
    if (host_locks_.is_held_elsewhere(lock_name(gpu.id))) {
      set_other_user(gpu.id, kAnotherSweep);
    } else if (uses_[gpu.id].program.empty() || !meter_.can_measure(gpu.id)) {
      uses_[gpu.id].program.clear();
      set_other_user(gpu.id, "");
    } else {
      set_other_user(gpu.id, uses_[gpu.id].program);
      meter_.scan();
    }
  }
}

void GpuClaims::on_scan(const GpuScan::Result& result) {
  for (auto& [id, use] : uses_) {
    const Device* device = inventory_.find(id);
    if (!result.loads || device == nullptr || use.trials > 0 || use.idle_since > result.began)
      continue;
    const auto found = result.loads->find(device->process_key);
    const bool is_judged = found != result.loads->end() && std::ranges::count(listed_, id) == 0;
    if (is_judged && is_computing(found->second) && result.began < use.idle_since + kUtilizationLag)
      continue;
    use.scanned_at = os::now();
    use.program = is_judged ? find_program(device->gpu, found->second) : "";
    if (use.program.empty() && use.other_user != kAnotherSweep) set_other_user(id, "");
  }
  const auto is_decidable = [&](const protocol::Claim& claim) {
    return std::ranges::none_of(claim.gpus, [&](const std::string& id) { return needs_scan(id); });
  };
  if (std::ranges::any_of(waiting_, is_decidable)) {
    decide();
  } else if (!waiting_.empty()) {
    rescan_.fire_by(os::now() + kRescanInterval);
  }
}

}  // namespace winnow::agent
