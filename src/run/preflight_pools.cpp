#include "run/preflight_pools.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/host.h"
#include "pool/kubernetes.h"
#include "pool/slurm.h"
#include "run/preflight_fit.h"

namespace winnow::run {
namespace {

constexpr Seconds kPatientSurvey = 10;  // without its daemon, the driver takes seconds to wake
constexpr Seconds kQuickSurvey = 2;
constexpr Seconds kWaitForStragglers = 1;
constexpr Seconds kTellAfter = 3;
constexpr Seconds kTimeToClearOut = 10;

// Enough for any trial of the sweep.
Hardware plenty(const config::Sweep& sweep) {
  constexpr std::int64_t kCpus = 100'000;
  Hardware hardware;
  hardware.cpus = Amount::whole(kCpus);
  hardware.memory = kGiB * kGiB;
  Gpu gpu;
  std::size_t count = 0;
  for (const config::Request& request : sweep.resources.requests()) {
    const schedule::Shape& shape = request.shape;
    gpu.model += join(shape.gpu_models, " ") + " ";
    gpu.memory = std::max(gpu.memory, shape.gpu_memory * shape.workers);
    count = std::max(count, shape.devices() * static_cast<std::size_t>(shape.workers));
  }
  while (hardware.gpus.size() < count) {
    gpu.id = std::to_string(hardware.gpus.size());
    hardware.gpus.push_back(gpu);
  }
  return hardware;
}

// `answers` are for `asked`.
Survey assemble(const config::Sweep& sweep, const std::vector<config::HostRef>& asked,
                const std::vector<Runtime::Answer>& answers) {
  Survey survey;
  const Hardware assumed = plenty(sweep);
  std::size_t next = 0;
  for (const auto [index, host] : config::fixed_hosts(sweep.pools)) {
    const config::Pool& pool = sweep.pools[index];
    const bool was_asked = next < asked.size() && asked[next].pool == index;
    const auto joined = was_asked ? answers[next++].joined : std::nullopt;
    const Hardware& hardware = joined ? joined->hardware : assumed;
    survey.push_back({&pool, config::make_offer(pool, pool.engine.hosts[host].name, hardware),
                      hardware, 1, !joined});
  }
  for (const config::Pool& pool : sweep.pools) {
    if (!pool.elasticity) continue;
    const schedule::NodeKind kind = config::planned_nodes(pool);
    survey.push_back({&pool, config::make_offer(pool, kind.name, {}), {}, kind.count});
  }
  return survey;
}

}  // namespace

bool is_allocation(const config::Pool& pool) {
  return pool.engine.type == EngineType::kSlurm && !pool.elasticity;
}

void resolve_pools(std::vector<config::Pool>& pools) {
  for (config::Pool& pool : pools) {
    if (pool.engine.type == EngineType::kKubernetes) {
      config::DocumentNode{.origin = pool.origin}.locating(
          [&] { pool::settle_cluster(pool.engine); });
    } else if (is_allocation(pool)) {
      std::vector<Host>& hosts = pool.engine.hosts = pool::allocation_hosts();
      hosts.resize(static_cast<std::size_t>(
          std::min(std::ssize(hosts), pool.max_nodes.value_or(std::ssize(hosts)))));
    }
  }
}

LoadedSweep ready_to_run(LoadedSweep loaded) {
  config::Sweep& sweep = loaded.sweep;
  resolve_pools(sweep.pools);
  if (std::ranges::none_of(sweep.pools, is_allocation)) return loaded;
  if (const auto left = pool::allocation_time_left(); left && *left > 0) {
    const Seconds usable = *left - std::min(kTimeToClearOut, *left / 10);
    sweep.limits.time = std::min(sweep.limits.time.value_or(kNever), usable);
  }
  return loaded;
}

pool::Pools::Options pool_options(const std::vector<config::Pool>& pools, bool patient) {
  pool::Pools::Options options;
  for (const config::Pool& pool : pools) options.engines.push_back(pool.engine);
  options.survey.gpu_timeout = patient ? kPatientSurvey : kQuickSurvey;
  options.version = WINNOW_VERSION;
  return options;
}

Survey survey_to_run(const LoadedSweep& loaded, Runtime& runtime, pool::LocalPaths home,
                     terminal::Console& console) {
  const config::Sweep& sweep = loaded.sweep;
  pool::Pools::Options options = pool_options(sweep.pools, sweep.resources.needs_gpus());
  options.home = std::move(home);
  options.grace = sweep.limits.grace;
  const std::vector<config::HostRef> seats = config::fixed_hosts(sweep.pools);
  runtime.connect(std::move(options), seats);

  const auto answered = [&] {
    return std::ranges::count_if(runtime.answers(), &Runtime::Answer::is_given);
  };
  const auto all_answered = [&] { return answered() == std::ssize(seats); };
  const auto suffices = [&] {
    Survey known = assemble(sweep, seats, runtime.answers());
    std::erase_if(known, [](const Surveyed& node) { return node.is_assumed; });
    return !known.empty() && !find_misfit(sweep, known);
  };
  for (Seconds tell_at = sweep.is_local() ? kNever : os::now() + kTellAfter;
       !all_answered() && !suffices();) {
    runtime.wait([&, before = answered()] { return answered() > before; }, tell_at);
    if (os::now() < tell_at) continue;
    console.notice(fmt::format("waiting: connecting to {}, and running any setup",
                               count_of(std::ssize(seats) - answered(), "host")));
    tell_at = kNever;
  }
  runtime.wait(all_answered, os::now() + kWaitForStragglers);
  return assemble(sweep, seats, runtime.answers());
}

Survey survey_to_plan(const config::Sweep& sweep) {
  const auto local = std::ranges::find_if(sweep.pools, &config::Pool::is_local);
  if (local == sweep.pools.end()) return assemble(sweep, {}, {});
  Runtime runtime;
  runtime.connect(pool_options({*local}, sweep.resources.needs_gpus()), {{0, 0}});
  runtime.wait([&] { return runtime.answers()[0].is_given(); });
  if (!runtime.answers()[0].joined) throw SystemError(runtime.answers()[0].failure);
  return assemble(sweep, {{static_cast<std::size_t>(local - sweep.pools.begin()), 0}},
                  runtime.answers());
}

}  // namespace winnow::run
