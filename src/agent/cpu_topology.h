// The CPUs that winnow was given, and which of them to give a trial.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace winnow::agent {

struct Cpu {
  std::int64_t id = 0;    // the kernel's number
  std::size_t core = 0;   // sibling threads have the same
  std::int64_t numa = 0;  // the kernel's number
};

struct Topology {
  std::vector<Cpu> cpus;  // siblings next to each other
  /// False for a machine that hwloc was told to make up: its CPUs are handed out but not bound to.
  bool real = true;
};

/// The CPUs in our affinity mask.
Topology detect_topology();

/// Picks `count` of the CPUs marked in `free`, which must be enough, as positions in `cpus`.
/// It uses as few NUMA nodes as it can, those in `near` first. Within one it takes whole cores,
/// then threads of idle cores, and last the siblings of busy threads.
std::vector<std::size_t> choose_cpus(std::span<const Cpu> cpus, const std::vector<bool>& free,
                                     std::size_t count, std::span<const std::int64_t> near);

}  // namespace winnow::agent
