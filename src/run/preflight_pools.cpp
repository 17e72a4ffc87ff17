#include "run/preflight_pools.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/host.h"
#include "run/preflight_fit.h"

namespace winnow::run {
namespace {

constexpr Seconds kLongGpuTimeout = 10;  // Without its daemon, a GPU takes seconds to wake.
constexpr Seconds kShortGpuTimeout = 2;
constexpr Seconds kWaitForStragglers = 1;
constexpr Seconds kNoticeDelay = 3;
constexpr Seconds kTimeToShutDown = 10;

// Returns enough for any trial of the sweep.
Hardware ample_hardware(const config::Sweep& sweep) {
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

PoolOffers collect_replies(const config::Sweep& sweep, const Runtime& runtime) {
  std::map<std::string, Hardware> known;
  for (const Runtime::HostReply& reply : runtime.replies()) {
    if (reply.joined) known.emplace(reply.joined->name, reply.joined->hardware);
  }
  return collect_offers(sweep, known);
}

}  // namespace

PoolOffers collect_offers(const config::Sweep& sweep,
                          const std::map<std::string, Hardware>& known) {
  PoolOffers offers;
  const Hardware assumed = ample_hardware(sweep);
  for (const auto [index, host] : config::fixed_hosts(sweep.pools)) {
    const config::Pool& pool = sweep.pools[index];
    const std::string& name = pool.engine.hosts[host].name;
    const bool is_known = known.contains(name);
    const Hardware& hardware = is_known ? known.at(name) : assumed;
    offers.push_back({&pool, config::make_offer(pool, name, hardware), hardware, 1, !is_known});
  }
  for (const config::Pool& pool : sweep.pools) {
    if (!pool.elasticity || pool.max_nodes == 0) continue;
    const schedule::NodeKind kind = config::planned_nodes(pool);
    offers.push_back({&pool, config::make_offer(pool, kind.name, {}), {}, kind.count});
  }
  return offers;
}

bool is_allocation(const config::Pool& pool) {
  return pool::kind_of(pool.engine.type).allocation_hosts != nullptr && !pool.elasticity;
}

void resolve_pools(std::vector<config::Pool>& pools) {
  for (config::Pool& pool : pools) {
    const pool::EngineKind kind = pool::kind_of(pool.engine.type);
    if (kind.resolve != nullptr) {
      config::DocumentNode{.origin = pool.origin}.with_origin([&] { kind.resolve(pool.engine); });
    }
    if (is_allocation(pool)) {
      std::vector<Host>& hosts = pool.engine.hosts = kind.allocation_hosts();
      hosts.resize(static_cast<std::size_t>(
          std::min(std::ssize(hosts), pool.max_nodes.value_or(std::ssize(hosts)))));
    }
  }
}

LoadedSweep resolve_for_run(LoadedSweep loaded, Seconds elapsed) {
  config::Sweep& sweep = loaded.sweep;
  resolve_pools(sweep.pools);
  const auto allocation = std::ranges::find_if(sweep.pools, is_allocation);
  if (allocation == sweep.pools.end()) return loaded;
  const pool::EngineKind kind = pool::kind_of(allocation->engine.type);
  if (const auto left = kind.allocation_time_left(); left && *left > 0) {
    const Seconds usable = *left - std::min(kTimeToShutDown, *left / 10);
    sweep.limits.time = std::min(sweep.limits.time.value_or(kNever), elapsed + usable);
  }
  return loaded;
}

pool::Pools::Options pool_options(const std::vector<config::Pool>& pools, bool needs_gpus) {
  pool::Pools::Options options;
  for (const config::Pool& pool : pools) options.engines.push_back(pool.engine);
  options.hardware_query.gpu_timeout = needs_gpus ? kLongGpuTimeout : kShortGpuTimeout;
  options.version = WINNOW_VERSION;
  return options;
}

PoolOffers probe_offers(const LoadedSweep& loaded, Runtime& runtime, const FrozenProject& project,
                        terminal::Console& console) {
  const config::Sweep& sweep = loaded.sweep;
  pool::Pools::Options options = pool_options(sweep.pools, sweep.resources.may_use_gpus());
  project.add_to(options, [&](const std::string& line) { console.notice(line); });
  options.grace = sweep.limits.grace;
  const std::vector<config::HostRef> hosts = config::fixed_hosts(sweep.pools);
  runtime.connect(std::move(options), hosts);

  const auto answered = [&] {
    return std::ranges::count_if(runtime.replies(), &Runtime::HostReply::has_arrived);
  };
  const auto all_answered = [&] { return answered() == std::ssize(hosts); };
  const auto suffices = [&] {
    PoolOffers known = collect_replies(sweep, runtime);
    std::erase_if(known, [](const NodeOffer& node) { return node.is_assumed; });
    return !known.empty() && !find_misfit(sweep, known);
  };
  for (Seconds notice_at = sweep.is_local() ? kNever : os::now() + kNoticeDelay;
       !all_answered() && !suffices();) {
    runtime.wait([&, before = answered()] { return answered() > before; }, notice_at);
    if (os::now() < notice_at) continue;
    console.notice(fmt::format("waiting: connecting to {}, and running any setup",
                               count_of(std::ssize(hosts) - answered(), "host")));
    notice_at = kNever;
  }
  runtime.wait(all_answered, os::now() + kWaitForStragglers);
  return collect_replies(sweep, runtime);
}

PoolOffers probe_local_offers(const config::Sweep& sweep) {
  const auto local = std::ranges::find_if(sweep.pools, &config::Pool::is_local);
  if (local == sweep.pools.end()) return collect_offers(sweep, {});
  Runtime runtime;
  runtime.connect(pool_options({*local}, sweep.resources.may_use_gpus()), {{0, 0}});
  runtime.wait([&] { return runtime.replies()[0].has_arrived(); });
  if (!runtime.replies()[0].joined) throw SystemError(runtime.replies()[0].failure);
  return collect_replies(sweep, runtime);
}

}  // namespace winnow::run
