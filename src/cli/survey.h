// Finds out what a sweep's pools offer.
#pragma once

#include <string>
#include <vector>

#include "cli/link.h"
#include "cli/load.h"
#include "config/offer.h"
#include "report/console.h"

namespace winnow::cli {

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
void settle_pools(std::vector<config::Pool>& pools);
/// The same, and inside an allocation the run gets a time limit that ends before that does.
Loaded ready_to_run(Loaded loaded);

/// Without folders, for commands that run no trial. Patience is for a slow nvidia-smi.
pool::Pools::Terms terms_of(const std::vector<config::Pool>& pools, bool patient);

/// Connects to all hosts. It waits for those that are slow only as long as the others cannot hold
/// every trial. Throws InputError, or what Link::wait does.
Survey survey_to_run(const Loaded& loaded, Link& link, pool::Home home, report::Console& console);
/// Looks at this machine alone.
Survey survey_to_plan(const config::Sweep& sweep);

}  // namespace winnow::cli
