// Tracks which of a node's CPUs are pinned. Two trials of one sweep never get the same one. A CPU
// that another sweep has pinned is taken only when no other is left.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agent/cpu_topology.h"
#include "os/lock.h"

namespace winnow::agent {

class CpuPins {
 public:
  CpuPins(std::vector<Cpu> cpus, os::HostLocks& host_locks);

  /// Pins `count` CPUs, on the NUMA nodes in `near` if possible, and returns their ids in ascending
  /// order. This sweep must have that many unpinned.
  std::vector<std::int64_t> pin(std::size_t count, std::span<const std::int64_t> near);
  void unpin(std::span<const std::int64_t> ids);

 private:
  void wait_for_turn();

  std::vector<Cpu> cpus_;
  os::HostLocks& host_locks_;
  std::vector<bool> free_;
  bool has_waited_in_vain_ = false;
};

}  // namespace winnow::agent
