// Finds AMD GPUs through the files of the kernel's KFD driver.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "agent/gpus.h"
#include "base/number.h"
#include "os/files.h"
#include "os/kernel_text.h"

namespace winnow::agent {
namespace {

constexpr const char* kKfd = "/sys/class/kfd/kfd";

// Returns the product's name, if any, and its architecture, as in "Instinct MI210 (gfx90a)".
std::string model_of(const std::string& card, const std::string& properties) {
  const std::int64_t version = os::find_field(properties, "gfx_target_version").value_or(0);
  const std::string name = os::read_trimmed(card + "/product_name");
  return fmt::format("{} (gfx{}{:x}{:x})", name.empty() ? "AMD GPU" : name, version / 10000,
                     version / 100 % 100, version % 100);
}

// These are the graphics of Ryzen processors, from gfx902 to gfx1153, except the large gfx1151.
bool is_built_in(const std::string& properties) {
  constexpr auto kVersions = std::to_array<std::int64_t>(
      {90002, 90009, 90012, 100303, 100305, 100306, 100307, 110003, 110500, 110502, 110503});
  return std::ranges::count(kVersions, os::find_field(properties, "gfx_target_version")) > 0;
}

// With compute partitions, a node has only a part of its card's memory.
Bytes memory_of(const std::string& node) {
  Bytes total = 0;
  for (const std::string& bank : os::list_folder(node + "/mem_banks")) {
    const std::string properties =
        os::read_trimmed(fmt::format("{}/mem_banks/{}/properties", node, bank));
    total += os::find_field(properties, "size_in_bytes").value_or(0);
  }
  return total;
}

}  // namespace

GpuInventory detect_amd_gpus(const std::string& root) {
  GpuInventory inventory;
  inventory.vendor = GpuVendor::kAmd;
  const std::string nodes = root + kKfd + "/topology/nodes";
  const std::size_t count = os::list_folder(nodes).size();
  for (std::size_t number = 0; number < count; ++number) {
    const std::string node = fmt::format("{}/{}", nodes, number);
    const std::string properties = os::read_trimmed(node + "/properties");
    const std::int64_t minor = os::find_field(properties, "drm_render_minor").value_or(0);
    // ROCm numbers the GPUs that it can open. The other nodes are CPUs.
    if (os::find_field(properties, "simd_count").value_or(0) == 0 ||
        !os::open_to_read(fmt::format("{}/dev/dri/renderD{}", root, minor))) {
      continue;
    }
    const std::string card = fmt::format("{}/sys/class/drm/renderD{}/device", root, minor);
    const std::string_view digits = os::find_word(properties, "unique_id");
    std::uint64_t unique_id = 0;
    std::from_chars(digits.begin(), digits.end(), unique_id);
    const auto numa = os::read_integer(card + "/numa_node");
    inventory.devices.push_back(
        {.gpu = {std::to_string(inventory.devices.size()), model_of(card, properties),
                 memory_of(node)},
         .uuid = fmt::format("renderD{}", minor),  // Partitions can share a unique_id.
         .numa = numa >= 0 ? numa : std::nullopt,
         .alias = unique_id == 0 ? "" : fmt::format("GPU-{:016x}", unique_id),
         .process_key = os::read_trimmed(node + "/gpu_id"),
         .is_built_in = is_built_in(properties)});
  }
  return inventory;
}

DeviceLoads read_amd_loads(const GpuInventory& inventory, const std::string& root) {
  DeviceLoads loads;
  const std::string all = root + kKfd + "/proc";
  for (const Device& device : inventory.devices) {
    const std::string card = fmt::format("{}/sys/class/drm/{}/device", root, device.uuid);
    const auto used = os::read_integer(card + "/mem_info_vram_used");
    const auto percent = os::read_integer(card + "/gpu_busy_percent");
    if (!used || !percent) continue;
    DeviceLoad& load = loads[device.process_key] = {*used, static_cast<double>(*percent) / 100};
    for (const std::string& pid : os::list_folder(all)) {
      const Bytes memory =
          os::read_integer(fmt::format("{}/{}/vram_{}", all, pid, device.process_key)).value_or(0);
      if (memory > 0) load.processes.push_back({parse_integer(pid).value_or(0), memory});
    }
  }
  return loads;
}

}  // namespace winnow::agent
