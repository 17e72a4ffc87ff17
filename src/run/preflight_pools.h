// Finds out what a sweep's pools offer.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/offer.h"
#include "run/frozen_project.h"
#include "run/load_sweep.h"
#include "run/runtime.h"
#include "terminal/console.h"

namespace winnow::run {

/// Describes a host, or all the nodes that an elastic pool could bring.
struct NodeOffer {
  const config::Pool* pool;
  config::Offer offer;
  Hardware hardware{};
  std::int64_t count = 1;
  /// The host was not asked, so it is taken to have plenty of whatever its pool does not state.
  bool is_assumed = false;
};

using PoolOffers = std::vector<NodeOffer>;

/// Returns whether the pool stands for the Slurm allocation in which winnow was started.
bool is_allocation(const config::Pool& pool);

/// Has each engine complete its pool's settings, such as an allocation's hosts. Blocks. Throws
/// InputError, or SystemError if an engine's commands do not work.
void resolve_pools(std::vector<config::Pool>& pools);
/// Resolves the pools. Inside an allocation, it also sets a time limit that ends before that does.
/// The run has been going for `elapsed`.
LoadedSweep resolve_for_run(LoadedSweep loaded, Seconds elapsed = 0);

/// Returns options without local paths. With `needs_gpus`, a slow nvidia-smi gets more time.
pool::Pools::Options pool_options(const std::vector<config::Pool>& pools, bool needs_gpus);

/// `known` has the hardware of the hosts that have answered, by their names.
PoolOffers collect_offers(const config::Sweep& sweep, const std::map<std::string, Hardware>& known);
/// Connects to all hosts. It waits for those that are slow only as long as the others cannot hold
/// every trial. Throws InputError, or what Runtime::wait does.
PoolOffers probe_offers(const LoadedSweep& loaded, Runtime& runtime, const FrozenProject& project,
                        terminal::Console& console);
/// Asks this machine alone.
PoolOffers probe_local_offers(const config::Sweep& sweep);

}  // namespace winnow::run
