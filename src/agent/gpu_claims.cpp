#include "agent/gpu_claims.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "os/host.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kLookLasts = 2;  // so that short trials do not each wait for nvidia-smi
constexpr Seconds kRecheckInterval = 1;
constexpr Seconds kLookTimeout = 10;
constexpr Seconds kBlindSpell = 300;
constexpr const char* kAnotherSweep = "another sweep";

// Runs in a child: a JSON object of processes by device, or a JSON string that says what failed.
void write_processes(GpuVendor vendor, int out) {
  Value answer;
  try {
    const auto processes = computing_processes(vendor, kLookTimeout);
    answer = Table(processes.begin(), processes.end());
  } catch (const SystemError& error) {
    answer = error.what();
  }
  std::ignore = os::write_all(out, to_json(answer));
}

}  // namespace

GpuClaims::GpuClaims(os::Loop& loop, os::HostMarks& marks, GpuSurvey survey, Callbacks callbacks)
    : loop_(loop),
      marks_(marks),
      survey_(std::move(survey)),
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
    marks_.clear(mark_of(id));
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
    const Device* device = survey_.find(id);
    if (device != nullptr && device->numa) nodes.push_back(*device->numa);
  }
  return nodes;
}

std::string GpuClaims::mark_of(const std::string& id) const {
  const Device* device = survey_.find(id);
  return "gpu " + (device != nullptr ? device->uuid : scope_ + id);
}

// Empty for a device whose processes are not looked at.
std::string GpuClaims::process_key(const std::string& id) const {
  const Device* device = survey_.find(id);
  return device == nullptr || std::ranges::count(listed_, id) > 0 ? "" : device->process_key;
}

bool GpuClaims::needs_look(const std::string& id) {
  const Use& use = uses_[id];
  const Seconds now = os::now();
  return use.trials == 0 && now >= blind_until_ && now - use.looked_at > kLookLasts &&
         !process_key(id).empty();
}

void GpuClaims::decide() {
  std::erase_if(waiting_, [&](const protocol::Claim& claim) {
    if (std::ranges::any_of(claim.gpus, [&](const std::string& id) { return needs_look(id); })) {
      return false;
    }
    callbacks_.send(protocol::ClaimAnswer{claim.ticket, try_grant(claim)});
    return true;
  });
  if (!waiting_.empty()) start_look();
}

bool GpuClaims::try_grant(const protocol::Claim& claim) {
  std::vector<std::string> taken;
  for (const std::string& id : claim.gpus) {
    Use& use = uses_[id];
    if (use.trials > 0 || (use.process.empty() && marks_.claim(mark_of(id)))) {
      ++use.trials;
      taken.push_back(id);
      set_other_user(id, "");
    } else {
      const bool by_sweep = use.process.empty() || marks_.set_elsewhere(mark_of(id));
      set_other_user(id, by_sweep ? kAnotherSweep : "process " + use.process);
    }
  }
  if (taken.size() == claim.gpus.size()) return true;
  release(taken);
  return false;
}

void GpuClaims::set_other_user(const std::string& id, const std::string& user) {
  // The spread keeps two sweeps that each found the other's mark from doing so for ever.
  const Seconds spread = static_cast<double>(os::process_id() % 16) / 100;
  if (!user.empty()) recheck_.fire_by(os::now() + kRecheckInterval + spread);
  if (std::exchange(uses_[id].other_user, user) != user) callbacks_.on_busy_changed();
}

void GpuClaims::recheck_busy() {
  for (const protocol::BusyGpu& gpu : busy()) {
    if (marks_.set_elsewhere(mark_of(gpu.id))) {
      set_other_user(gpu.id, kAnotherSweep);
    } else if (uses_[gpu.id].process.empty()) {
      set_other_user(gpu.id, "");
    } else {
      set_other_user(gpu.id, "process " + uses_[gpu.id].process);
      start_look();
    }
  }
}

void GpuClaims::start_look() {
  if (look_) return;
  const Seconds began = os::now();
  try {
    os::Pipe pipe = os::make_pipe();
    const std::array kept{pipe.write.get()};
    os::fork_child("winnow-gpus", kept, [&] { write_processes(survey_.vendor, kept[0]); });
    look_ = std::make_unique<os::Stream>(
        loop_, std::move(pipe.read), os::Fd(),
        os::Stream::Callbacks{.on_data = [this](std::string_view bytes) { look_output_ += bytes; },
                              .on_end = [this, began] { finish_look(began); },
                              .on_drained = {}});
  } catch (const SystemError& error) {
    look_output_ = to_json(error.what());
    finish_look(began);
  }
}

void GpuClaims::finish_look(Seconds began) {
  look_.reset();
  const auto answer = parse_json(std::exchange(look_output_, ""));
  const Seconds now = os::now();
  if (answer && answer->get<std::string>() != nullptr) {
    blind_until_ = now + kBlindSpell;
    callbacks_.send(protocol::Warning{
        std::nullopt, "cannot tell whether others are using the GPUs: " + to_text(*answer)});
  }
  for (auto& [id, use] : uses_) {
    if (!answer || use.trials > 0 || use.idle_since > began) continue;
    use.looked_at = now;
    use.process = (*answer)[process_key(id)].or_empty<std::string>();
    if (use.process.empty() && use.other_user != kAnotherSweep) set_other_user(id, "");
  }
  decide();
}

}  // namespace winnow::agent
