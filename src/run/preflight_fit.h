// Compares what a sweep's trials need with what its pools offer, before anything runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/preflight_pools.h"

namespace winnow::run {

struct Misfit {
  std::string message;  // The message starts with the file and line.
  bool anywhere;        // The pools state the amounts, so no other machine would do better.
};

/// Returns the first request that the pools could never hold.
std::optional<Misfit> find_misfit(const config::Sweep& sweep, const PoolOffers& offers);
/// Returns warnings of likely surprises that need not stop the sweep.
std::vector<std::string> find_warnings(const config::Sweep& sweep, const PoolOffers& offers);

/// Returns how many trials of this request run at once, or nothing if that depends on hosts that
/// were not asked.
std::optional<std::int64_t> count_at_once(const config::Sweep& sweep,
                                          const config::Request& request, const PoolOffers& offers);
/// Returns "2 at once on local", "1 to 4 at once on 3 hosts" or "40 at once on up to 10 nodes".
std::string describe_concurrency(const config::Sweep& sweep, const PoolOffers& offers);

}  // namespace winnow::run
