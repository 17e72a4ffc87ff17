#include "driver/launcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace winnow::driver {
namespace {

std::vector<std::string> without_port_marks(std::vector<std::string> texts) {
  for (std::string& text : texts) {
    if (text.find('\0') != std::string::npos)
      text = replace_all(text, protocol::kPortMark, "{@port}");
  }
  return texts;
}

}  // namespace

Launcher::Launcher(const config::Sweep& sweep, const Fleet& fleet, std::string directory)
    : sweep_(sweep), fleet_(fleet), directory_(std::move(directory)) {}

std::pair<protocol::Launch, AttemptStarted> Launcher::prepare(const Attempt& attempt) {
  const config::Command& command = sweep_.command;
  const config::Offer& offer = fleet_.member(attempt.grant.node).offer;
  const auto bindings =
      sweep_.bindings(attempt.params, attempt.id, directory_, protocol::kPortMark);
  const std::string threads = std::to_string(threads_of(attempt));
  protocol::Launch launch;
  launch.attempt = attempt.id;
  launch.argv = command.argv(bindings);
  launch.workdir = command.workdir(bindings);
  launch.folder = bindings.dir;
  launch.log = directory_ + "/" + attempt_log(attempt.id);
  if (command.uses(config::Builtin::kConfig)) {
    launch.config_path = bindings.config_path();
    launch.config = to_indented_json(nest(attempt.params)) + "\n";
  }
  launch.gpus = fleet_.gpu_ids(attempt.grant);
  if (attempt.need.pin && offer.can_pin) {
    launch.cpus_to_pin = fleet_.cluster().shape(attempt.need.shape).cpus.floor();
  }
  launch.wants_port = command.uses(config::Builtin::kPort);
  launch.grace = sweep_.limits.grace;
  launch.time_limit = sweep_.limits.trial_time;
  launch.memory_limit = attempt.need.memory_limit;
  launch.log_size = sweep_.limits.log_size;
  launch.variables = {fmt::format("WINNOW_TRIAL={}", attempt.id.trial.value),
                      fmt::format("WINNOW_ATTEMPT={}", attempt.id.number),
                      "WINNOW_PARAMS=" + to_json(attempt.params),
                      "WINNOW_DIR=" + bindings.dir,
                      fmt::format("WINNOW_SEED={}", bindings.seed),
                      "WINNOW_CPUS=",  // the node sets it again if it pins
                      "OMP_NUM_THREADS=" + threads,
                      "MKL_NUM_THREADS=" + threads,
                      "OPENBLAS_NUM_THREADS=" + threads,
                      "PYTHONUNBUFFERED=1"};
  add_gpu_variables(attempt, launch);
  const std::vector<std::string> own = command.variables(bindings);
  launch.variables.insert(launch.variables.end(), own.begin(), own.end());

  AttemptStarted started{.attempt = attempt.id,
                         .node = offer.name,
                         .gpus = launch.gpus,
                         .seed = bindings.seed,
                         .command = without_port_marks(launch.argv),
                         .workdir = launch.workdir,
                         .variables = without_port_marks(own),
                         .at = attempt.started_at};
  return {std::move(launch), std::move(started)};
}

AttemptPlaced Launcher::record(const Attempt& attempt, const protocol::Placed& placed) const {
  AttemptPlaced change{.attempt = attempt.id, .cpus = placed.cpus};
  if (placed.port) {
    const std::string port = std::to_string(*placed.port);
    const auto bindings = sweep_.bindings(attempt.params, attempt.id, directory_, port);
    change.command = sweep_.command.argv(bindings);
    change.variables = sweep_.command.variables(bindings);
  }
  return change;
}

std::int64_t Launcher::threads_of(const Attempt& attempt) {
  const schedule::Shape& shape = fleet_.cluster().shape(attempt.need.shape);
  if (attempt.need.cpus_given) return shape.cpus.ceil();
  const auto [entry, is_new] = threads_.try_emplace({attempt.need.shape, attempt.grant.node});
  if (is_new) {
    const schedule::Node empty(fleet_.member(attempt.grant.node).offer.capacity);
    const std::int64_t cpus = empty.capacity().cpus.floor();
    const std::int64_t fit =
        empty.room_for(shape, std::min(sweep_.limits.jobs.value_or(cpus), cpus));
    entry->second = std::max<std::int64_t>(cpus / std::max<std::int64_t>(fit, 1), 1);
  }
  return entry->second;
}

void Launcher::add_gpu_variables(const Attempt& attempt, protocol::Launch& launch) const {
  const config::Offer& offer = fleet_.member(attempt.grant.node).offer;
  auto& variables = launch.variables;
  variables.push_back(visibility_variable(offer.gpu_vendor) + "=" + join(launch.gpus, ","));
  if (offer.gpu_vendor == GpuVendor::kAmd) {
    // HIP would apply these on top, counting within the devices that are left.
    variables.insert(variables.end(), {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"});
  } else if (!launch.gpus.empty()) {
    variables.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");  // as nvidia-smi counts
  }
  const double share = attempt.grant.devices.empty()
                           ? 0
                           : schedule::share_of(offer.capacity.gpus[attempt.grant.devices[0]],
                                                fleet_.cluster().shape(attempt.need.shape));
  variables.push_back("WINNOW_GPU_FRACTION=" + Amount::at_most(share).text());
}

}  // namespace winnow::driver
