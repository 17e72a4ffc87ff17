#include <fmt/core.h>

#include <ranges>

#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "python/source.h"
#include "python/tracker_hook.h"

namespace winnow::python {
namespace {

constexpr std::string_view kHookFolder = ".wandb-hook";

std::string value_of(const std::string& name, const protocol::Launch& launch) {
  for (const std::string& variable : std::views::reverse(launch.variables)) {
    if (variable.starts_with(name + "=")) return variable.substr(name.size() + 1);
  }
  return os::variable(name.c_str()).value_or("");
}

void add_variables(const protocol::TrackerSettings& wandb, protocol::Launch& launch) {
  const auto set_unless_set = [&](const std::string& name, const std::string& value) {
    if (!value.empty() && value_of(name, launch).empty())
      launch.variables.push_back(name + "=" + value);
  };
  set_unless_set("WANDB_PROJECT", wandb.project);
  set_unless_set("WANDB_ENTITY", wandb.entity);
  launch.variables.push_back("WANDB_RUN_ID=" + os::unique_token());
  if (!value_of("WANDB_MODE", launch).empty()) return;
  // No server knows this sweep, so it is named only to a client that reaches none.
  launch.variables.insert(launch.variables.end(),
                          {"WANDB_MODE=offline", "WANDB_ERROR_REPORTING=false",
                           "WINNOW_WANDB_OFFLINE=1", "WANDB_SWEEP_ID=" + wandb.sweep_id});
  set_unless_set("WANDB_NAME",
                 fmt::format("trial-{}-{}", launch.worker.attempt.trial.value, wandb.sweep_id));
  set_unless_set("WANDB_DIR", launch.folder);
}

}  // namespace

os::Fd attach_tracker(const protocol::TrackerSettings& wandb, protocol::Launch& launch) {
  add_variables(wandb, launch);
  const auto parts = split(kWandbHook, '\f');
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2)
    launch.files.push_back(
        {fmt::format("{}/{}.py", kHookFolder, parts[i]), std::string(parts[i + 1])});
  // A colon would cut the path in two in PYTHONPATH, so such a folder is named by a descriptor.
  os::Fd held;
  if (launch.folder.find(':') != std::string::npos) held = os::open_to_read(launch.folder);
  const std::string folder =
      held ? fmt::format("/proc/{}/fd/{}", os::process_id(), held.get()) : launch.folder;
  const std::string others = value_of("PYTHONPATH", launch);
  launch.variables.push_back(
      fmt::format("PYTHONPATH={}/{}{}{}", folder, kHookFolder, others.empty() ? "" : ":", others));
  return held;
}

}  // namespace winnow::python
