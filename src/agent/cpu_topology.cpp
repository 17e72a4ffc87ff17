#include "agent/cpu_topology.h"

#include <hwloc.h>

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include "base/error.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

struct Core {
  std::vector<std::size_t> free;
  std::size_t threads = 0;

  [[nodiscard]] bool idle() const { return free.size() == threads; }
};

struct NumaNode {
  std::vector<Core> cores;
  std::size_t free = 0;
  std::size_t on_idle_cores = 0;
  bool near = false;
};

std::vector<NumaNode> group(std::span<const Cpu> cpus, const std::vector<bool>& free,
                            std::span<const std::int64_t> near) {
  std::map<std::int64_t, NumaNode> by_number;
  for (std::size_t i = 0; i < cpus.size(); ++i) {
    auto& cores = by_number[cpus[i].numa].cores;
    if (cores.empty() || cpus[i - 1].core != cpus[i].core) cores.emplace_back();
    ++cores.back().threads;
    if (free[i]) cores.back().free.push_back(i);
  }
  std::vector<NumaNode> nodes;
  for (auto& [number, node] : by_number) {
    node.near = std::ranges::count(near, number) > 0;
    for (const Core& core : node.cores) {
      node.free += core.free.size();
      if (core.idle()) node.on_idle_cores += core.threads;
    }
    if (node.free > 0) nodes.push_back(std::move(node));
  }
  return nodes;
}

// Returns the node to take from when `needed` CPUs are still to be found: one that has them all and
// leaves the least over, or else the one that has the most.
std::vector<NumaNode>::iterator next_node(std::vector<NumaNode>& nodes, std::size_t needed) {
  return std::ranges::min_element(nodes, {}, [&](const NumaNode& node) {
    const std::size_t missing = needed - std::min(needed, node.free);
    return std::tuple(missing, !node.near, node.on_idle_cores < needed, node.free);
  });
}

void take_from(NumaNode& node, std::size_t count, std::vector<std::size_t>& chosen) {
  std::ranges::stable_sort(node.cores, {}, [](const Core& core) { return !core.idle(); });
  for (const Core& core : node.cores) {
    for (const std::size_t cpu : core.free) {
      if (chosen.size() < count) chosen.push_back(cpu);
    }
  }
}

}  // namespace

Topology detect_topology() {
  const std::vector<std::int64_t> allowed = os::allowed_cpus();
  Topology topology;
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) == 0) {
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(handle,
                                                                            hwloc_topology_destroy);
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    const bool loaded = hwloc_topology_load(handle) == 0;
    topology.real = !loaded || hwloc_topology_is_thissystem(handle) != 0;
    hwloc_obj_t thread = nullptr;
    while (loaded &&
           (thread = hwloc_get_next_obj_by_type(handle, HWLOC_OBJ_PU, thread)) != nullptr) {
      if (topology.real && !std::ranges::binary_search(allowed, thread->os_index)) continue;
      const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(handle, HWLOC_OBJ_CORE, thread);
      topology.cpus.push_back({.id = thread->os_index,
                               .core = (core != nullptr ? core : thread)->gp_index,
                               .numa = hwloc_bitmap_first(thread->nodeset)});
    }
  }
  if (topology.cpus.empty()) {  // There may be no /sys to read.
    for (const std::int64_t id : allowed) topology.cpus.push_back({id, topology.cpus.size(), 0});
  }
  return topology;
}

std::vector<std::size_t> choose_cpus(std::span<const Cpu> cpus, const std::vector<bool>& free,
                                     std::size_t count, std::span<const std::int64_t> near) {
  std::vector<NumaNode> nodes = group(cpus, free, near);
  std::vector<std::size_t> chosen;
  while (chosen.size() < count) {
    ensure(!nodes.empty(), "enough CPUs are free");
    const auto node = next_node(nodes, count - chosen.size());
    take_from(*node, count, chosen);
    nodes.erase(node);
  }
  return chosen;
}

}  // namespace winnow::agent
