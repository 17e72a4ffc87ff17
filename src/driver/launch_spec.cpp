#include "driver/launch_spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace winnow::driver {

LaunchSpec::LaunchSpec(const config::Sweep& sweep, const Fleet& fleet,
                       const std::vector<Overwrite>& overwrites, std::string directory)
    : sweep_(sweep), fleet_(fleet), overwrites_(overwrites), directory_(std::move(directory)) {
  const Value written = sweep.document.plain();
  List templates;
  for (const auto& file : sweep.command.templates()) templates.emplace_back(file.digest);
  definition_ = canonical(List{sweep.comparability_keys(), written["metrics"], std::move(templates),
                               Value::list_of(sweep.metrics.names)});
}

std::string LaunchSpec::fingerprint(Seconds sent_at) const {
  return Digest::of(to_json(sent_at) + definition_).hex();
}

std::vector<protocol::Launch> LaunchSpec::prepare(const Attempt& attempt, WriteBatch& batch,
                                                  std::optional<AttemptId> after) {
  std::vector<protocol::Launch> launches;
  schedule::Placement placement;
  for (const Worker& worker : attempt.workers) placement.push_back(worker.grant);
  std::vector functions = functions_for(attempt.need, attempt.params, placement);
  for (std::int64_t rank = 0; rank < std::ssize(attempt.workers); ++rank) {
    protocol::Launch& launch = launches.emplace_back(launch_of(attempt, placement, rank));
    launch.after = after;
    if (!functions.empty()) launch.function = std::move(functions[static_cast<std::size_t>(rank)]);
    const NodeId node = attempt.worker(rank).grant.node;
    const std::string& name = fleet_.member(node).offer.name;
    const config::Bindings recorded = recorded_bindings(node, attempt, "{@port}");
    const std::vector<std::string> command = sweep_.command.argv(recorded);
    if (rank == 0) {
      const auto on_driver =
          sweep_.bindings(attempt.params, attempt.id, directory_, "{@port}", attempt.repeat);
      batch.add(AttemptStarted{.attempt = attempt.id,
                               .node = name,
                               .gpus = launch.gpus,
                               .seed = on_driver.seed,
                               .command = command,
                               .workdir = sweep_.command.workdir(on_driver),
                               .variables = recorded_variables(node, recorded),
                               .at = attempt.started_at,
                               .starts_over = attempt.past.starts_over,
                               .code_version = fleet_.member(node).folders.code_version,
                               .is_sent_ahead = after.has_value()});
    }
    if (attempt.workers.size() == 1) break;
    batch.add(WorkerStarted{launch.worker, name, launch.gpus, command, attempt.started_at});
  }
  return launches;
}

std::vector<protocol::Function> LaunchSpec::functions_for(const Need& need, const Table& params,
                                                          const schedule::Placement& placement) {
  std::vector<protocol::Function> functions;
  if (!sweep_.command.function()) return functions;
  for (const schedule::Grant& grant : placement) {
    protocol::Function& function = functions.emplace_back(sweep_.command.function_for(params));
    const std::string& working_folder = fleet_.member(grant.node).folders.working_folder;
    if (!working_folder.empty()) function.folder = working_folder;
    function.overwrites = overwrites_;
    std::vector<std::string> first = resource_variables(need, placement, grant);
    std::vector<std::string>& per_trial_variables = function.per_trial_variables;
    per_trial_variables.insert(
        per_trial_variables.end(),
        {"WINNOW_TRIAL", "WINNOW_ATTEMPT", "WINNOW_PARAMS", "WINNOW_DIR", "WINNOW_CPUS"});
    std::vector<std::string> goals;
    for (const Objective& objective : sweep_.objectives)
      goals.emplace_back(name_of(objective.goal));
    first.push_back("WINNOW_GOALS=" + join(goals, ","));
    if (sweep_.search.repeats > 1) {
      per_trial_variables.emplace_back("WINNOW_SEED");
    } else {
      first.push_back(fmt::format("WINNOW_SEED={}", sweep_.bindings(params, {}, "", "").seed));
    }
    if (placement.size() > 1) {
      per_trial_variables.insert(
          per_trial_variables.end(),
          {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT",
           "GROUP_RANK", "GROUP_WORLD_SIZE", "NODE_RANK"});
    }
    function.variables.insert(function.variables.begin(), first.begin(), first.end());
  }
  return functions;
}

config::Bindings LaunchSpec::bindings_on(NodeId node, const Attempt& attempt,
                                         std::string_view port) const {
  const std::string& own = fleet_.member(node).folders.directory;
  return sweep_.bindings(attempt.params, attempt.id, own.empty() ? directory_ : own, port,
                         attempt.repeat);
}

config::Bindings LaunchSpec::recorded_bindings(NodeId node, const Attempt& attempt,
                                               std::string_view port) const {
  config::Bindings bindings = bindings_on(node, attempt, port);
  bindings.hides_secrets = true;
  return bindings;
}

// They include the trial's folder if it was elsewhere, so that it can be recognised in the command.
std::vector<std::string> LaunchSpec::recorded_variables(NodeId node,
                                                        const config::Bindings& bindings) const {
  std::vector<std::string> variables = sweep_.command.variables(bindings);
  if (!fleet_.member(node).folders.directory.empty())
    variables.push_back("WINNOW_DIR=" + bindings.dir);
  return variables;
}

protocol::Launch LaunchSpec::launch_of(const Attempt& attempt, const schedule::Placement& placement,
                                       std::int64_t rank) {
  const config::Command& command = sweep_.command;
  const schedule::Grant& grant = attempt.worker(rank).grant;
  const Fleet::Member& member = fleet_.member(grant.node);
  const auto bindings = bindings_on(grant.node, attempt, protocol::kPortMark);

  protocol::Launch launch;
  launch.worker = {attempt.id, rank};
  launch.argv = command.argv(bindings);
  launch.workdir = command.workdir(bindings, member.folders.working_folder);
  launch.overwrites = overwrites_;
  if (attempt.workers.size() > 1) share_tree(attempt, launch);
  launch.folder = bindings.dir;
  launch.log = directory_ + "/" + worker_log(launch.worker);
  launch.starts_over = attempt.id.number == 1 || attempt.past.starts_over;
  launch.may_stop_early = sweep_.early_stop.has_value();
  launch.files = command.files(bindings);
  launch.metrics = sweep_.metrics;
  launch.metrics.file = command.metrics_file(bindings);
  launch.tracker = command.tracker();
  launch.gpus = fleet_.gpu_ids(grant);
  if (attempt.need.pin && member.offer.can_pin) {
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
                      "WINNOW_CPUS="};  // The node sets it again if it pins.
  std::ranges::move(resource_variables(attempt.need, placement, grant),
                    std::back_inserter(launch.variables));
  if (attempt.workers.size() > 1) add_rank_variables(attempt, launch);
  // Workers on several nodes would time out waiting for those that are suspended.
  if (fleet_.pool_of(grant.node).engine.hold > 0 && launch.workers_here == launch.workers)
    launch.fingerprint = fingerprint(attempt.started_at);
  std::ranges::move(command.variables(bindings), std::back_inserter(launch.variables));
  return launch;
}

WorkerPlaced LaunchSpec::record(const Attempt& attempt, const protocol::Placed& placed) const {
  WorkerPlaced change{placed.worker, attempt.workers.size() > 1, placed.cpus};
  if (placed.port) {
    const std::string port = std::to_string(*placed.port);
    const NodeId node = attempt.worker(placed.worker.rank).grant.node;
    const auto bindings = recorded_bindings(node, attempt, port);
    change.command = sweep_.command.argv(bindings);
    change.variables = recorded_variables(node, bindings);
  }
  return change;
}

std::vector<std::string> LaunchSpec::resource_variables(const Need& need,
                                                        const schedule::Placement& placement,
                                                        const schedule::Grant& grant) {
  const std::string threads = std::to_string(threads_of(need, grant.node));
  std::vector<std::string> variables{"OMP_NUM_THREADS=" + threads, "MKL_NUM_THREADS=" + threads,
                                     "OPENBLAS_NUM_THREADS=" + threads,
                                     "LOKY_MAX_CPU_COUNT=" + threads, "PYTHONUNBUFFERED=1"};
  add_gpu_variables(placement, grant, variables);
  return variables;
}

std::int64_t LaunchSpec::threads_of(const Need& need, NodeId node) {
  if (need.cpus_given) return fleet_.cluster().shape(need.shape).cpus.ceil();
  const auto [entry, is_new] = threads_.try_emplace({need.shape, node});
  if (is_new) {
    // Results may depend on the count, so it must not depend on how many turn out to run together.
    schedule::Shape shape = fleet_.cluster().shape(need.shape);
    shape.is_alone = false;
    if (shape.workers == 1) shape.auto_gpu = schedule::AutoGpu::kNo;
    const schedule::Node empty(fleet_.member(node).offer.capacity);
    const std::int64_t cpus = empty.capacity().cpus.floor();
    const std::int64_t fit = empty.room_for(
        shape, std::min(std::min(sweep_.limits.jobs.value_or(cpus), cpus) * shape.workers, cpus));
    entry->second = std::max<std::int64_t>(cpus / std::max<std::int64_t>(fit, 1), 1);
  }
  return entry->second;
}

void LaunchSpec::add_gpu_variables(const schedule::Placement& placement,
                                   const schedule::Grant& grant,
                                   std::vector<std::string>& variables) const {
  const config::Offer& offer = fleet_.member(grant.node).offer;
  // The devices of all the workers here are visible, in order, so that LOCAL_RANK picks one's own.
  std::vector<std::string> visible;
  for (const schedule::Grant& other : placement) {
    if (other.node != grant.node) continue;
    for (std::string& id : fleet_.gpu_ids(other)) {
      if (std::ranges::count(visible, id) == 0) visible.push_back(std::move(id));
    }
  }
  variables.push_back(visibility_variable(offer.gpu_vendor) + "=" + join(visible, ","));
  if (offer.gpu_vendor == GpuVendor::kAmd) {
    // HIP would apply these on top, counting within the devices that are left.
    variables.insert(variables.end(), {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"});
  } else if (!grant.devices.empty()) {
    variables.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");  // nvidia-smi counts that way.
  }
  const double share = grant.devices.empty()
                           ? 0
                           : schedule::share_of(offer.capacity.gpus[grant.devices[0]],
                                                fleet_.cluster().shape(grant.shape));
  variables.push_back("WINNOW_GPU_FRACTION=" + Amount::at_most(share).text());
}

// Workers share a tree where they share the trial's folder.
void LaunchSpec::share_tree(const Attempt& attempt, protocol::Launch& launch) const {
  const NodeId node = attempt.worker(launch.worker.rank).grant.node;
  const auto is_shared = [&](NodeId one) { return fleet_.member(one).folders.directory.empty(); };
  const auto is_sharer = [&](const Worker& other) {
    return other.grant.node == node || (is_shared(node) && is_shared(other.grant.node));
  };
  launch.tree_sharers = std::ranges::count_if(attempt.workers, is_sharer);
  launch.builds_tree = std::none_of(attempt.workers.begin(),
                                    attempt.workers.begin() + launch.worker.rank, is_sharer);
}

void LaunchSpec::add_rank_variables(const Attempt& attempt, protocol::Launch& launch) const {
  const std::int64_t rank = launch.worker.rank;
  const auto is_here = [&, node = attempt.worker(rank).grant.node](const Worker& worker) {
    return worker.grant.node == node;
  };
  launch.workers = std::ssize(attempt.workers);
  launch.workers_here = std::ranges::count_if(attempt.workers, is_here);
  if (rank == 0) launch.claimed_port = attempt.master_port;
  const auto local_rank =
      std::count_if(attempt.workers.begin(), attempt.workers.begin() + rank, is_here);
  std::vector<NodeId> nodes;
  for (const Worker& worker : attempt.workers) {
    if (nodes.empty() || nodes.back() != worker.grant.node) nodes.push_back(worker.grant.node);
  }
  const auto node_rank = std::ranges::find(nodes, attempt.worker(rank).grant.node) - nodes.begin();
  const std::string master = launch.workers_here == launch.workers
                                 ? "127.0.0.1"
                                 : fleet_.member(attempt.workers[0].grant.node).address;
  launch.variables.insert(
      launch.variables.end(),
      {fmt::format("RANK={}", rank), fmt::format("WORLD_SIZE={}", launch.workers),
       fmt::format("LOCAL_RANK={}", local_rank), fmt::format("GROUP_RANK={}", node_rank),
       fmt::format("NODE_RANK={}", node_rank), fmt::format("GROUP_WORLD_SIZE={}", nodes.size()),
       fmt::format("LOCAL_WORLD_SIZE={}", launch.workers_here), "MASTER_ADDR=" + master,
       fmt::format("MASTER_PORT={}", attempt.master_port.value_or(0)),
       fmt::format("PET_MASTER_PORT={}", attempt.master_port.value_or(0))});
}

}  // namespace winnow::driver
