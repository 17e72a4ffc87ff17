// Compares what a sweep's trials need with what its pools offer, before anything runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/preflight_pools.h"

namespace winnow::run {

struct Misfit {
  std::string message;  // with file and line
  bool anywhere;        // the pools state the amounts, so no other machine would do better
};

/// The first request that the pools could never hold.
std::optional<Misfit> find_misfit(const config::Sweep& sweep, const Survey& survey);
/// Likely surprises that need not stop the sweep.
std::vector<std::string> find_doubts(const config::Sweep& sweep, const Survey& survey);

/// How many trials of this request run at once. Nothing if that depends on hosts that were not
/// asked.
std::optional<std::int64_t> count_at_once(const config::Sweep& sweep,
                                          const config::Request& request, const Survey& survey);
/// "2 at once on local", "1 to 4 at once on 3 hosts", "40 at once on up to 10 nodes".
std::string describe_concurrency(const config::Sweep& sweep, const Survey& survey);

}  // namespace winnow::run
