// Detects the CPUs that winnow was given, and chooses among them for a trial.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace winnow::agent {

struct Cpu {
  std::int64_t id = 0;   // The id and the NUMA node are the kernel's numbers.
  std::size_t core = 0;  // Sibling threads have the same core.
  std::int64_t numa = 0;
};

struct Topology {
  std::vector<Cpu> cpus;  // Sibling threads are next to each other.
  /// This is false for hwloc's synthetic machines, whose CPUs are handed out but not bound to.
  bool real = true;
};

/// Returns the CPUs in this process's affinity mask.
Topology detect_topology();

/// Picks `count` of the CPUs marked in `free`, which must be enough, as positions in `cpus`.
/// It uses as few NUMA nodes as it can, those in `near` first. Within one it takes whole cores,
/// then threads of idle cores, and last the siblings of busy threads.
std::vector<std::size_t> choose_cpus(std::span<const Cpu> cpus, const std::vector<bool>& free,
                                     std::size_t count, std::span<const std::int64_t> near);

}  // namespace winnow::agent
