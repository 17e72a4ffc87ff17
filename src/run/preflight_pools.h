// Finds out what a sweep's pools offer.
#pragma once

#include <string>
#include <vector>

#include "config/offer.h"
#include "run/load_sweep.h"
#include "run/runtime.h"
#include "terminal/console.h"

namespace winnow::run {

/// A host, or all the nodes that an elastic pool could bring.
struct Surveyed {
  const config::Pool* pool;
  config::Offer offer;
  Hardware hardware{};
  std::int64_t count = 1;
  bool is_assumed = false;  // it was not asked, so what its pool leaves out is taken to be plenty
};

using Survey = std::vector<Surveyed>;

/// Whether the pool stands for the Slurm allocation in which winnow was started.
bool is_allocation(const config::Pool& pool);

/// Asks Slurm for an allocation's nodes, and kubectl for its context. Blocks. Throws InputError, or
/// SystemError if an engine's commands do not work.
void resolve_pools(std::vector<config::Pool>& pools);
/// The same, and inside an allocation the run gets a time limit that ends before that does.
LoadedSweep ready_to_run(LoadedSweep loaded);

/// Without folders, for commands that run no trial. Patience is for a slow nvidia-smi.
pool::Pools::Options pool_options(const std::vector<config::Pool>& pools, bool patient);

/// Connects to all hosts. It waits for those that are slow only as long as the others cannot hold
/// every trial. Throws InputError, or what Runtime::wait does.
Survey survey_to_run(const LoadedSweep& loaded, Runtime& runtime, pool::LocalPaths home,
                     terminal::Console& console);
/// Looks at this machine alone.
Survey survey_to_plan(const config::Sweep& sweep);

}  // namespace winnow::run
