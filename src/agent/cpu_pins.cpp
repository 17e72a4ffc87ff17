#include "agent/cpu_pins.h"

#include <algorithm>

namespace winnow::agent {
namespace {

constexpr int kMostRounds = 3;

std::string lock_name(const Cpu& cpu) {
  return "cpu " + std::to_string(cpu.id);
}

}  // namespace

CpuPins::CpuPins(std::vector<Cpu> cpus, os::HostLocks& host_locks)
    : cpus_(std::move(cpus)), host_locks_(host_locks), free_(cpus_.size(), true) {}

std::vector<std::int64_t> CpuPins::pin(std::size_t count, std::span<const std::int64_t> near) {
  std::vector<std::size_t> chosen;
  std::vector<bool> unshared = free_;
  // Usually no other sweep is there, and the first choice stands. Otherwise the loop sees what that
  // sweep holds and chooses again. The other may be choosing too, hence the further round.
  for (int round = 1;; ++round) {
    const auto available = static_cast<std::size_t>(std::ranges::count(unshared, true));
    chosen = choose_cpus(cpus_, unshared, std::min(count, available), near);
    for (const std::size_t i : chosen) host_locks_.acquire(lock_name(cpus_[i]));
    const auto taken = [&](std::size_t i) {
      return host_locks_.is_held_elsewhere(lock_name(cpus_[i]));
    };
    if (round == kMostRounds || std::ranges::none_of(chosen, taken)) break;
    for (const std::size_t i : chosen) host_locks_.release(lock_name(cpus_[i]));
    for (std::size_t i = 0; i < cpus_.size(); ++i) unshared[i] = free_[i] && !taken(i);
  }
  for (const std::size_t i : chosen) free_[i] = false;
  for (const std::size_t i : choose_cpus(cpus_, free_, count - chosen.size(), near)) {
    host_locks_.acquire(lock_name(cpus_[i]));
    free_[i] = false;
    chosen.push_back(i);
  }
  std::vector<std::int64_t> ids;
  ids.reserve(count);
  for (const std::size_t i : chosen) ids.push_back(cpus_[i].id);
  std::ranges::sort(ids);
  return ids;
}

void CpuPins::unpin(std::span<const std::int64_t> ids) {
  for (std::size_t i = 0; i < cpus_.size(); ++i) {
    if (!std::ranges::binary_search(ids, cpus_[i].id)) continue;
    free_[i] = true;
    host_locks_.release(lock_name(cpus_[i]));
  }
}

}  // namespace winnow::agent
