#include "agent/gpu_scan.h"

#include <array>
#include <tuple>

#include "base/error.h"
#include "base/json.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process_tree.h"

namespace winnow::agent {
namespace {

constexpr Seconds kTimeout = 10;

// The answer is a JSON object of devices, or an error as a JSON string.
Value scan(const GpuInventory& inventory) {
  try {
    Table devices;
    for (const auto& [key, load] : read_loads(inventory, kTimeout)) {
      List processes;
      for (const auto& [pid, memory] : load.processes)
        processes.emplace_back(Table{{"pid", pid}, {"memory", memory}});
      devices.emplace_back(key, Table{{"used", load.used},
                                      {"utilization", load.utilization},
                                      {"processes", std::move(processes)}});
    }
    return devices;
  } catch (const SystemError& error) {
    return error.what();
  }
}

DeviceLoads loads_of(const Table& devices) {
  DeviceLoads loads;
  for (const auto& [key, device] : devices) {
    DeviceLoad& load =
        loads[key] = {device["used"].or_empty<Bytes>(), device["utilization"].number().value_or(0)};
    for (const Value& process : device["processes"].or_empty<List>())
      load.processes.push_back(
          {process["pid"].or_empty<std::int64_t>(), process["memory"].or_empty<Bytes>()});
  }
  return loads;
}

}  // namespace

void GpuScan::start() {
  if (child_) return;
  const Seconds began = os::now();
  try {
    os::Pipe pipe = os::make_pipe();
    const std::array kept{pipe.write.get()};
    os::fork_child("winnow-gpus", kept,
                   [&] { std::ignore = os::write_all(kept[0], to_json(scan(inventory_))); });
    child_ = std::make_unique<os::Stream>(
        loop_, std::move(pipe.read), os::Fd(),
        os::Stream::Callbacks{.on_data = [this](std::string_view bytes) { output_ += bytes; },
                              .on_end = [this, began] { finish(began); },
                              .on_drained = {}});
  } catch (const SystemError& error) {
    on_result_({began, std::nullopt, error.what()});
  }
}

void GpuScan::finish(Seconds began) {
  const Value answer = parse_json(std::exchange(output_, "")).value_or(Value());
  const auto* devices = answer.get<Table>();
  child_.reset();
  on_result_({began, devices != nullptr ? std::optional(loads_of(*devices)) : std::nullopt,
              answer.or_empty<std::string>()});
}

}  // namespace winnow::agent
