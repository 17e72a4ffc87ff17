#include "config/pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/resources.h"

namespace winnow::config {
namespace {

constexpr std::int64_t kMostGpus = 1024;

Gpu read_gpu(const Node& node) {
  Gpu gpu;
  const Node* id = &node;
  if (node.is_table()) {
    node.allow_keys("in a pool's GPU", {"id", "model", "memory"});
    id = node.find("id");
    if (id == nullptr) node.fail("a GPU needs an 'id': its index or UUID");
    if (const Node* model = node.find("model")) gpu.model = model->text();
    if (const Node* memory = node.find("memory")) gpu.memory = memory->size();
  }
  gpu.id = id->scalar.number() ? std::to_string(id->integer(0)) : id->text();
  if (!is_shell_safe(gpu.id) || gpu.id.find(',') != std::string::npos) {
    id->fail(quote(gpu.id) + " is not one GPU's index or UUID");
  }
  return gpu;
}

void read_gpus(const Node& node, Pool& pool) {
  pool.gpus_origin = node.origin;
  const bool listed = node.kind == Node::Kind::kArray;
  const std::int64_t count = listed ? std::ssize(node.children) : node.integer(0);
  if (count > kMostGpus) node.fail("a node may have " + count_of(kMostGpus, "GPU") + " at most");
  if (!listed) {
    pool.gpu_count = count;
    return;
  }
  auto& gpus = pool.gpu_list.emplace();
  for (const Node& item : node.children) {
    Gpu gpu = read_gpu(item);
    if (std::ranges::count(gpus, gpu.id, &Gpu::id) > 0)
      item.fail("GPU " + gpu.id + " is listed twice");
    gpus.push_back(std::move(gpu));
  }
}

std::vector<Gpu> offered_gpus(const Pool& pool, const Hardware& hardware) {
  const auto check_allowed = [&](const std::string& what) {
    if (hardware.gpu_restriction.empty()) return;
    Node{.origin = pool.gpus_origin}.fail(
        fmt::format("the node cannot offer {}: winnow was started with {}", what,
                    printable(hardware.gpu_restriction)));
  };
  std::vector<Gpu> gpus = pool.gpu_list.value_or(hardware.gpus);
  for (Gpu& gpu : gpus) {
    const auto found = std::ranges::find(hardware.gpus, gpu.id, &Gpu::id);
    if (found == hardware.gpus.end()) {
      check_allowed("GPU " + gpu.id);
      continue;
    }
    if (gpu.model.empty()) gpu.model = found->model;
    if (gpu.memory == 0) gpu.memory = found->memory;
  }
  const std::int64_t count = pool.gpu_count.value_or(std::ssize(gpus));
  if (count > std::ssize(gpus)) check_allowed(count_of(count, "GPU"));
  for (int index = 0; std::ssize(gpus) < count; ++index) {
    const std::string id = std::to_string(index);
    if (std::ranges::count(gpus, id, &Gpu::id) == 0) gpus.push_back({id});
  }
  gpus.resize(static_cast<std::size_t>(count));
  return gpus;
}

}  // namespace

Pool read_pool(const Node* node) {
  Pool pool;
  if (node == nullptr) return pool;
  const auto tables = node->one_or_more();
  if (tables.empty()) node->fail("there is no pool in the list");
  for (const Node& table : tables) {
    const Node* type = table.find("type");
    const auto types = std::to_array<std::string_view>({"local", "ssh", "slurm", "kubernetes"});
    if (type != nullptr && type->one_of(types) > 0) type->refuse(type->text() + " pools");
  }
  if (tables.size() > 1) tables[1].fail("there can be only one local pool");
  const Node& table = tables[0];
  table.allow_keys("in a local [[pool]]", {"type", "cpus", "gpus", "memory", "custom", "labels"});
  if (const Node* cpus = table.find("cpus")) {
    pool.cpus = cpus->amount();
    if (pool.cpus == Amount{}) cpus->fail("a node needs more than 0 CPUs");
  }
  if (const Node* gpus = table.find("gpus")) read_gpus(*gpus, pool);
  if (const Node* memory = table.find("memory")) pool.memory = memory->size();
  if (const Node* custom = table.find("custom")) read_custom(*custom, pool.custom);
  if (const Node* labels = table.find("labels")) pool.labels = read_labels(*labels);
  return pool;
}

Offer make_offer(const Pool& pool, const Hardware& hardware) {
  Offer offer;
  offer.name = "local";
  // A quota below one CPU still lets one trial run, only slower.
  offer.capacity = {.cpus = pool.cpus.value_or(std::max(hardware.cpus, Amount::whole(1))),
                    .memory = pool.memory.value_or(hardware.memory),
                    .gpus = offered_gpus(pool, hardware),
                    .custom = pool.custom,
                    .labels = pool.labels};
  offer.can_pin = offer.capacity.cpus <= Amount::whole(hardware.pinnable_cpus);
  offer.gpu_vendor = hardware.gpu_vendor;
  for (const Gpu& gpu : pool.gpu_list.value_or(std::vector<Gpu>()))
    offer.listed_gpus.push_back(gpu.id);
  return offer;
}

}  // namespace winnow::config
