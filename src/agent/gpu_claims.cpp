#include "agent/gpu_claims.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "os/host.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kScanMaxAge = 2;  // Short trials must not each wait for nvidia-smi.
constexpr Seconds kRecheckInterval = 1;
constexpr Seconds kScanTimeout = 10;
constexpr Seconds kRetryAfterFailure = 300;
constexpr const char* kAnotherSweep = "another sweep";

// Runs in a child, and writes a JSON object of processes by device, or an error as a JSON string.
void write_processes(GpuVendor vendor, int out) {
  Value answer;
  try {
    const auto processes = computing_processes(vendor, kScanTimeout);
    answer = Table(processes.begin(), processes.end());
  } catch (const SystemError& error) {
    answer = error.what();
  }
  std::ignore = os::write_all(out, to_json(answer));
}

}  // namespace

GpuClaims::GpuClaims(os::Loop& loop, os::HostLocks& host_locks, GpuInventory inventory,
                     Callbacks callbacks)
    : loop_(loop),
      host_locks_(host_locks),
      inventory_(std::move(inventory)),
      callbacks_(std::move(callbacks)),
      recheck_(loop, [this] { recheck_busy(); }) {}

void GpuClaims::claim(protocol::Claim claim) {
  waiting_.push_back(std::move(claim));
  decide();
}

void GpuClaims::release(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    Use& use = uses_[id];
    if (--use.trials > 0) continue;
    use.idle_since = os::now();
    host_locks_.release(lock_name(id));
  }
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

// Returns empty text for a device whose processes are not scanned.
std::string GpuClaims::process_key(const std::string& id) const {
  const Device* device = inventory_.find(id);
  return device == nullptr || std::ranges::count(listed_, id) > 0 ? "" : device->process_key;
}

bool GpuClaims::needs_scan(const std::string& id) {
  const Use& use = uses_[id];
  const Seconds now = os::now();
  return use.trials == 0 && now >= no_scan_until_ && now - use.scanned_at > kScanMaxAge &&
         !process_key(id).empty();
}

void GpuClaims::decide() {
  std::erase_if(waiting_, [&](const protocol::Claim& claim) {
    if (std::ranges::any_of(claim.gpus, [&](const std::string& id) { return needs_scan(id); })) {
      return false;
    }
    callbacks_.on_decided(claim, try_grant(claim));
    return true;
  });
  if (!waiting_.empty()) start_scan();
}

bool GpuClaims::try_grant(const protocol::Claim& claim) {
  std::vector<std::string> taken;
  for (const std::string& id : claim.gpus) {
    Use& use = uses_[id];
    if (use.trials > 0 || (use.process.empty() && host_locks_.try_acquire_alone(lock_name(id)))) {
      ++use.trials;
      taken.push_back(id);
      set_other_user(id, "");
    } else {
      const bool by_sweep = use.process.empty() || host_locks_.is_held_elsewhere(lock_name(id));
      set_other_user(id, by_sweep ? kAnotherSweep : "process " + use.process);
    }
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
    } else if (uses_[gpu.id].process.empty()) {
      set_other_user(gpu.id, "");
    } else {
      set_other_user(gpu.id, "process " + uses_[gpu.id].process);
      start_scan();
    }
  }
}

void GpuClaims::start_scan() {
  if (scan_) return;
  const Seconds began = os::now();
  try {
    os::Pipe pipe = os::make_pipe();
    const std::array kept{pipe.write.get()};
    os::fork_child("winnow-gpus", kept, [&] { write_processes(inventory_.vendor, kept[0]); });
    scan_ = std::make_unique<os::Stream>(
        loop_, std::move(pipe.read), os::Fd(),
        os::Stream::Callbacks{.on_data = [this](std::string_view bytes) { scan_output_ += bytes; },
                              .on_end = [this, began] { finish_scan(began); },
                              .on_drained = {}});
  } catch (const SystemError& error) {
    scan_output_ = to_json(error.what());
    finish_scan(began);
  }
}

void GpuClaims::finish_scan(Seconds began) {
  scan_.reset();
  const auto answer = parse_json(std::exchange(scan_output_, ""));
  const Seconds now = os::now();
  if (answer && answer->get<std::string>() != nullptr) {
    no_scan_until_ = now + kRetryAfterFailure;
    callbacks_.send(protocol::Warning{
        std::nullopt, "cannot tell whether others are using the GPUs: " + to_text(*answer)});
  }
  for (auto& [id, use] : uses_) {
    if (!answer || use.trials > 0 || use.idle_since > began) continue;
    use.scanned_at = now;
    use.process = (*answer)[process_key(id)].or_empty<std::string>();
    if (use.process.empty() && use.other_user != kAnotherSweep) set_other_user(id, "");
  }
  decide();
}

}  // namespace winnow::agent
