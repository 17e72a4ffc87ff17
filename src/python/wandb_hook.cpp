#include <fmt/core.h>

#include "os/host.h"
#include "python/hook.h"
#include "python/tracker_hook.h"

namespace winnow::python {

void attach_tracker(const protocol::TrackerSettings& wandb, protocol::Launch& launch) {
  const auto set_unless_set = [&](const std::string& name, const std::string& value) {
    if (!value.empty() && value_of(name, launch.variables).empty())
      launch.variables.push_back(name + "=" + value);
  };
  set_unless_set("WANDB_PROJECT", wandb.project);
  set_unless_set("WANDB_ENTITY", wandb.entity);
  launch.variables.emplace_back("WINNOW_WANDB=1");
  launch.variables.push_back("WANDB_RUN_ID=" + os::unique_token());
  if (!value_of("WANDB_MODE", launch.variables).empty()) return;
  // No server knows this sweep, so it is named only to a client that reaches none.
  launch.variables.insert(launch.variables.end(),
                          {"WANDB_MODE=offline", "WANDB_ERROR_REPORTING=false",
                           "WINNOW_WANDB_OFFLINE=1", "WANDB_SWEEP_ID=" + wandb.sweep_id});
  set_unless_set("WANDB_NAME",
                 fmt::format("trial-{}-{}", launch.worker.attempt.trial.value, wandb.sweep_id));
  set_unless_set("WANDB_DIR", launch.folder);
}

}  // namespace winnow::python
