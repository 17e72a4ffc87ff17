#include "config/offer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace winnow::config {
namespace {

// An elastic node has as many GPUs as were requested, under ids of the engine's choosing.
std::vector<Gpu> stated_gpus(const Pool& pool, const Hardware& hardware) {
  std::vector<Gpu> gpus = pool.gpu_list.value_or(hardware.gpus);
  if (!pool.elasticity || gpus.size() > hardware.gpus.size()) return gpus;
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].id = hardware.gpus[i].id;
  return gpus;
}

std::vector<Gpu> offered_gpus(const Pool& pool, const Hardware& hardware) {
  const auto check_allowed = [&](const std::string& what) {
    if (hardware.gpu_restriction.empty()) return;
    DocumentNode{.origin = pool.gpus_origin}.fail(fmt::format(
        "the node cannot offer {}: {} {}", what,
        pool.engine.type == EngineType::kSlurm ? "Slurm gave it" : "winnow was started with",
        printable(hardware.gpu_restriction)));
  };
  std::vector<Gpu> gpus = stated_gpus(pool, hardware);
  for (Gpu& gpu : gpus) {
    const auto found = std::ranges::find(hardware.gpus, gpu.id, &Gpu::id);
    if (found == hardware.gpus.end()) {
      check_allowed("GPU " + gpu.id);
      continue;
    }
    if (gpu.model.empty()) gpu.model = found->model;
    if (gpu.memory == 0) gpu.memory = found->memory;
  }
  const std::int64_t count =
      pool.elasticity ? pool.engine.gpus : pool.gpu_count.value_or(std::ssize(gpus));
  if (count > std::ssize(gpus)) check_allowed(count_of(count, "GPU"));
  for (int index = 0; std::ssize(gpus) < count; ++index) {
    const std::string id = std::to_string(index);
    if (std::ranges::count(gpus, id, &Gpu::id) == 0) gpus.push_back({id});
  }
  gpus.resize(static_cast<std::size_t>(count));
  return gpus;
}

}  // namespace

Offer make_offer(const Pool& pool, const std::string& name, const Hardware& hardware) {
  Offer offer;
  offer.name = name;
  // A quota below one CPU still lets one trial run, only slower.
  offer.capacity = {
      .cpus = pool.cpus.value_or(std::max(hardware.cpus, Amount::whole(1))),
      .memory = pool.memory.value_or(pool.elasticity ? 0 : std::max<Bytes>(hardware.memory, 0)),
      .gpus = offered_gpus(pool, hardware),
      .custom = pool.custom,
      .labels = pool.labels};
  offer.can_pin = offer.capacity.cpus.ceil() <= hardware.pinnable_cpus;
  offer.gpu_vendor = hardware.gpu_vendor;
  if (pool.gpu_list) {
    for (const Gpu& gpu : offer.capacity.gpus) offer.listed_gpus.push_back(gpu.id);
  }
  return offer;
}

schedule::NodeKind planned_nodes(const Pool& pool) {
  return {"a node of " + pool.name, make_offer(pool, "", {}).capacity, pool.max_nodes.value_or(0)};
}

}  // namespace winnow::config
