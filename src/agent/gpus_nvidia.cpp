// Finds NVIDIA GPUs through nvidia-smi, because a static binary cannot load NVML.
#include <fmt/core.h>

#include "agent/gpus.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/files.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/spawn.h"

namespace winnow::agent {
namespace {

constexpr const char* kFormat = "--format=csv,noheader,nounits";

// WSL puts its own folder on PATH only in a terminal's shell.
std::string find_tool(const std::string& root = "") {
  if (os::find_program("nvidia-smi", os::variable("PATH"), "")) return "nvidia-smi";
  const std::string of_wsl = root + "/usr/lib/wsl/lib/nvidia-smi";
  return os::exists(of_wsl) ? of_wsl : "";
}

std::vector<std::string_view> fields_of(std::string_view line) {
  auto fields = split(line, ',');
  for (std::string_view& field : fields) field = trim(field);
  return fields;
}

// nvidia-smi writes "00000000:3B:00.0" for what sysfs calls "0000:3b:00.0".
std::optional<std::int64_t> numa_node_of(std::string_view bus_id, const std::string& root) {
  while (bus_id.size() > 12 && bus_id.starts_with('0')) bus_id.remove_prefix(1);
  const auto node =
      os::read_integer(fmt::format("{}/sys/bus/pci/devices/{}/numa_node", root, lowercase(bus_id)));
  return node >= 0 ? node : std::nullopt;
}

std::string_view between(std::string_view text, std::string_view before, char after) {
  const std::size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  return split(trim(text.substr(at + before.size())), after)[0];
}

// A profile such as "1g.10gb" or "1c.3g.20gb+me" names its size, roughly.
Bytes profile_memory(std::string_view profile) {
  const std::string_view size = split(split(profile, '.').back(), 'g')[0];
  return parse_integer(size).value_or(0) * 1'000'000'000;
}

// `nvidia-smi -L` lists the instances under their GPU:
//   GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d5b...)
//     MIG 1g.5gb      Device  0: (UUID: MIG-c6d4...)
void add_mig_instances(GpuInventory& inventory, std::string_view listing) {
  std::vector<Device> instances;
  const Device* parent = nullptr;
  for (const std::string_view line : split(listing, '\n')) {
    const std::string uuid(between(line, "(UUID:", ')'));
    if (line.starts_with("GPU ")) parent = inventory.find(uuid);
    if (!trim(line).starts_with("MIG ") || parent == nullptr || uuid.empty()) continue;
    const std::string_view profile = between(line, "MIG ", ' ');
    instances.push_back({.gpu = {uuid, fmt::format("{} MIG {}", parent->gpu.model, profile),
                                 profile_memory(profile)},
                         .uuid = uuid,
                         .numa = parent->numa});
  }
  inventory.devices.insert(inventory.devices.end(), instances.begin(), instances.end());
}

}  // namespace

GpuInventory detect_nvidia_gpus(Seconds timeout, const std::string& root) {
  GpuInventory inventory;
  const std::string tool = find_tool(root);
  if (tool.empty()) {
    inventory.problem = "nvidia-smi is not on PATH";
    inventory.tool_missing = !os::exists(root + "/dev/nvidiactl");
    return inventory;
  }
  const os::Captured answer = os::capture(
      {tool, "--query-gpu=index,uuid,memory.total,pci.bus_id,mig.mode.current,name", kFormat},
      timeout);
  inventory.problem = answer.failure;
  bool any_partitioned = false;
  // With one broken card nvidia-smi fails, but still lists the others.
  for (const std::string_view line : split(answer.output, '\n')) {
    const auto fields = fields_of(line);
    if (fields.size() < 6 || !parse_integer(fields[0]) || !fields[1].starts_with("GPU-")) continue;
    const std::string name(trim({fields[5].begin(), line.end()}));  // It may hold commas.
    const bool partitioned = fields[4] == "Enabled";
    any_partitioned = any_partitioned || partitioned;
    inventory.devices.push_back(
        {.gpu = {std::string(fields[0]), name, parse_integer(fields[2]).value_or(0) * kMiB},
         .uuid = std::string(fields[1]),
         .numa = numa_node_of(fields[3], root),
         .process_key = std::string(fields[1]),
         .is_hidden = partitioned,
         .shares_host_memory = fields[2] == "[N/A]" && !partitioned});
  }
  if (inventory.devices.empty() && inventory.problem.empty() && !trim(answer.output).empty()) {
    inventory.problem = "nvidia-smi answered " + quote(split(trim(answer.output), '\n')[0]);
  }
  if (any_partitioned) {
    const os::Captured listing = os::capture({tool, "-L"}, timeout);
    if (inventory.problem.empty()) inventory.problem = listing.failure;
    add_mig_instances(inventory, listing.output);
  }
  return inventory;
}

DeviceLoads read_nvidia_loads(Seconds timeout) {
  const std::string tool = find_tool();
  const os::Captured totals =
      os::capture({tool, "--query-gpu=uuid,memory.used,utilization.gpu", kFormat}, timeout);
  DeviceLoads loads;
  for (const std::string_view line : split(totals.output, '\n')) {
    const auto fields = fields_of(line);
    const auto percent = fields.size() == 3 ? parse_integer(fields[2]) : std::nullopt;
    if (!percent) continue;
    loads[std::string(fields[0])] = {parse_integer(fields[1]).value_or(0) * kMiB,
                                     static_cast<double>(*percent) / 100};
  }
  if (loads.empty() && !totals.failure.empty()) throw SystemError(totals.failure);
  const os::Captured listed =
      os::capture({tool, "--query-compute-apps=gpu_uuid,pid,used_memory", kFormat}, timeout);
  for (const std::string_view line : split(listed.output, '\n')) {
    const auto fields = fields_of(line);
    const auto load = fields.size() == 3 ? loads.find(std::string(fields[0])) : loads.end();
    if (load == loads.end()) continue;
    const Bytes memory = parse_integer(fields[2]).value_or(0) * kMiB;
    load->second.processes.push_back({parse_integer(fields[1]).value_or(0), memory});
    // A device that shares the machine's memory has no total of its own.
    if (totals.output.find(std::string(fields[0]) + ", [N/A]") != std::string::npos)
      load->second.used += memory;
  }
  return loads;
}

}  // namespace winnow::agent
