#include "agent/gpus.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

bool is_uuid(std::string_view id) {
  return id.starts_with("GPU-") || id.starts_with("MIG-");
}

// Returns the variables that restrict this vendor's devices, strongest first.
std::vector<std::string> restricting_variables(GpuVendor vendor) {
  if (vendor == GpuVendor::kNvidia) return {visibility_variable(vendor)};
  return {visibility_variable(vendor), "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};
}

}  // namespace

const Device* GpuInventory::find(std::string_view id) const {
  const Device* by_prefix = nullptr;
  int prefixed = 0;
  for (const Device& device : devices) {
    if (id == device.gpu.id || (!id.empty() && id == device.alias)) return &device;
    if (is_uuid(id) && device.uuid.starts_with(id)) {
      by_prefix = &device;
      ++prefixed;
    }
  }
  return prefixed == 1 ? by_prefix : nullptr;
}

GpuInventory detect_gpus(Seconds timeout, const std::string& root) {
  GpuInventory nvidia = detect_nvidia_gpus(timeout, root);
  if (!nvidia.devices.empty()) return nvidia;
  GpuInventory amd = detect_amd_gpus(root);
  const bool nvidia_is_broken = !nvidia.problem.empty() && !nvidia.tool_missing;
  const bool has_card = std::ranges::count(amd.devices, false, &Device::is_built_in) > 0;
  if (amd.devices.empty() || (nvidia_is_broken && !has_card)) return nvidia;
  for (Device& device : amd.devices) device.is_hidden = device.is_built_in && has_card;
  if (nvidia_is_broken) amd.problem = nvidia.problem;
  return amd;
}

std::vector<Gpu> visible_gpus(const GpuInventory& inventory, std::string_view listed) {
  std::vector<Gpu> gpus;
  std::vector<std::string> seen;
  for (const std::string_view entry : split(listed, ',')) {
    const std::string id(trim(entry));
    const Device* device = inventory.find(id);
    // Without the rights to list MIG instances, a process can still use the one it was given.
    const bool trusted = id.starts_with("MIG-") ||
                         (!inventory.problem.empty() && (is_uuid(id) || parse_integer(id) >= 0));
    if (device == nullptr && !trusted) break;
    const std::string& name = device != nullptr ? device->uuid : id;
    if (std::ranges::count(seen, name) > 0) continue;
    seen.push_back(name);
    gpus.emplace_back(device != nullptr ? device->gpu : Gpu{}).id = id;
  }
  return gpus;
}

void add_visible_gpus(const GpuInventory& inventory, Hardware& hardware) {
  hardware.gpu_vendor = inventory.vendor;
  hardware.gpu_problem = inventory.problem;
  hardware.gpu_tool_missing = inventory.tool_missing;
  for (const std::string& name : restricting_variables(inventory.vendor)) {
    if (const auto listed = os::variable(name.c_str())) {
      hardware.gpus = visible_gpus(inventory, *listed);
      hardware.gpu_restriction = name + "=" + *listed;
      return;
    }
  }
  for (const Device& device : inventory.devices) {
    if (!device.is_hidden) hardware.gpus.push_back(device.gpu);
  }
}

DeviceLoads read_loads(const GpuInventory& inventory, Seconds timeout, const std::string& root) {
  return inventory.vendor == GpuVendor::kAmd ? read_amd_loads(inventory, root)
                                             : read_nvidia_loads(timeout);
}

}  // namespace winnow::agent
