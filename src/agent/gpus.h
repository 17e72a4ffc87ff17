// Finds a node's GPUs, and the processes that are computing on them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/hardware.h"

namespace winnow::agent {

struct Device {
  Gpu gpu;           // Its id is the vendor's index, or the UUID of a MIG instance.
  std::string uuid;  // This names the device on its host, however it was asked for.
  std::optional<std::int64_t> numa{};
  std::string alias{};  // The device may also be asked for by this name.
  /// The vendor's process list uses this name. It is empty if that list cannot tell devices apart.
  std::string process_key{};
  /// It is offered only if a variable names it, as its MIG instances or a real card stand in for
  /// it.
  bool is_hidden = false;
  bool shares_host_memory = false;
  bool is_built_in = false;  // It is the processor's own graphics.
};

struct GpuInventory {
  GpuVendor vendor = GpuVendor::kNvidia;
  std::vector<Device> devices;  // These include devices that winnow was not given.
  std::string problem;
  bool tool_missing = false;

  /// Returns the device that an index, a UUID or the unique start of a UUID names.
  [[nodiscard]] const Device* find(std::string_view id) const;
};

/// Asks nvidia-smi, and looks for AMD devices if that finds none. `root` is put before /sys and
/// /dev, so that tests can lay out their own.
GpuInventory detect_gpus(Seconds timeout, const std::string& root = "");

/// Returns the devices in the value of a visibility variable, with their ids as written. As in
/// CUDA, the list ends at the first entry that names no device. Where detection failed, entries
/// that look like ids are taken on trust.
std::vector<Gpu> visible_gpus(const GpuInventory& inventory, std::string_view listed);

/// Fills in the GPU fields of `hardware` with the devices that the inherited variables allow.
void add_visible_gpus(const GpuInventory& inventory, Hardware& hardware);

struct DeviceLoad {
  struct Process {
    std::int64_t pid = 0;  // In a container, this may be the host's number for it.
    Bytes memory = 0;
  };

  Bytes used = 0;
  double utilization = 0;  // This is from 0 to 1.
  std::vector<Process> processes{};
};
/// A device that cannot be measured is left out. The others go by `process_key`.
using DeviceLoads = std::map<std::string, DeviceLoad>;

/// It blocks, and throws SystemError.
DeviceLoads read_loads(const GpuInventory& inventory, Seconds timeout,
                       const std::string& root = "");

// These are the parts of the functions above that differ by vendor.
GpuInventory detect_nvidia_gpus(Seconds timeout, const std::string& root);
GpuInventory detect_amd_gpus(const std::string& root);
DeviceLoads read_nvidia_loads(Seconds timeout);
DeviceLoads read_amd_loads(const GpuInventory& inventory, const std::string& root);

}  // namespace winnow::agent
