#include "agent/cpu_pins.h"

#include <algorithm>
#include <random>
#include <thread>

#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr std::string_view kChoosing = "choosing cpus";
constexpr Seconds kLongestWait = 1;

std::string lock_name(const Cpu& cpu) {
  return "cpu " + std::to_string(cpu.id);
}

}  // namespace

CpuPins::CpuPins(std::vector<Cpu> cpus, os::HostLocks& host_locks)
    : cpus_(std::move(cpus)), host_locks_(host_locks), free_(cpus_.size(), true) {}

// The sweeps on a host choose one at a time. A turn takes microseconds, so a sweep that keeps it
// for long has been suspended, and is not waited for again.
void CpuPins::wait_for_turn() {
  const Seconds deadline = os::now() + (has_waited_in_vain_ ? 0 : kLongestWait);
  while (!host_locks_.try_acquire_alone(kChoosing)) {
    has_waited_in_vain_ = os::now() >= deadline;
    if (has_waited_in_vain_) return;
    // Two that try at once both fail, so each pauses for a time of its own.
    std::this_thread::sleep_for(std::chrono::microseconds(std::random_device()() % 200));
  }
  has_waited_in_vain_ = false;
}

std::vector<std::int64_t> CpuPins::pin(std::size_t count, std::span<const std::int64_t> near) {
  wait_for_turn();
  const auto is_taken = [&](std::size_t i) {
    return host_locks_.is_held_elsewhere(lock_name(cpus_[i]));
  };
  // Usually no other sweep is there, and the first choice stands.
  std::vector<std::size_t> chosen = choose_cpus(cpus_, free_, count, near);
  if (std::ranges::any_of(chosen, is_taken)) {
    std::vector<bool> unshared = free_;
    for (std::size_t i = 0; i < cpus_.size(); ++i) unshared[i] = free_[i] && !is_taken(i);
    const auto available = static_cast<std::size_t>(std::ranges::count(unshared, true));
    chosen = choose_cpus(cpus_, unshared, std::min(count, available), near);
  }
  for (const std::size_t i : chosen) free_[i] = false;
  for (const std::size_t i : choose_cpus(cpus_, free_, count - chosen.size(), near)) {
    free_[i] = false;
    chosen.push_back(i);
  }
  for (const std::size_t i : chosen) host_locks_.acquire(lock_name(cpus_[i]));
  host_locks_.release(kChoosing);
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
