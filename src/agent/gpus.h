// Finds a node's GPUs, and who is computing on them.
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
  Gpu gpu;           // its id is the vendor's index, or the UUID of a MIG instance
  std::string uuid;  // names it on this host, however it was asked for
  std::optional<std::int64_t> numa{};
  std::string alias{};  // another name that it answers to
  /// What the vendor's list of processes calls it. Empty if that list cannot tell it apart.
  std::string process_key{};
  bool partitioned = false;  // into MIG instances, which are offered in its place
};

struct GpuInventory {
  GpuVendor vendor = GpuVendor::kNvidia;
  std::vector<Device> devices;  // all that the host shows, given to us or not
  std::string problem;
  bool tool_missing = false;

  /// The device that an index, a UUID or the unique start of a UUID names.
  [[nodiscard]] const Device* find(std::string_view id) const;
};

/// Asks nvidia-smi, and looks for AMD devices if that finds none. `root` is put before /sys and
/// /dev, so that tests can lay out their own.
GpuInventory detect_gpus(Seconds timeout, const std::string& root = "");

/// The devices in the value of a visibility variable, with their ids as written. As in CUDA, the
/// list ends at the first entry that names no device. Where the survey failed, entries that look
/// like ids are taken on trust.
std::vector<Gpu> visible_gpus(const GpuInventory& inventory, std::string_view listed);

/// Fills in the GPU fields of `hardware` with what the inherited variables leave us.
void add_visible_gpus(const GpuInventory& inventory, Hardware& hardware);

/// A process on each device that has any, by `process_key`. Blocks; throws SystemError.
std::map<std::string, std::string> computing_processes(GpuVendor vendor, Seconds timeout,
                                                       const std::string& root = "");

// These are the parts of the functions above that differ by vendor.
GpuInventory detect_nvidia_gpus(Seconds timeout, const std::string& root);
GpuInventory detect_amd_gpus(const std::string& root);
std::map<std::string, std::string> nvidia_processes(Seconds timeout);
std::map<std::string, std::string> amd_processes(const std::string& root);

}  // namespace winnow::agent
