// Compares what a sweep's trials need with what a node offers, before anything runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/sweep.h"

namespace winnow::cli {

struct Misfit {
  std::string message;  // with file and line
  bool anywhere;        // the pool states the amount, so no other machine would do better
};

/// The first request that the node could never hold.
std::optional<Misfit> find_misfit(const config::Sweep& sweep, const config::Offer& offer,
                                  const Hardware& hardware);
/// Likely surprises that need not stop the sweep.
std::vector<std::string> find_doubts(const config::Sweep& sweep, const config::Offer& offer,
                                     const Hardware& hardware);

/// How many trials of this request run at once on the node.
std::int64_t count_at_once(const config::Sweep& sweep, const config::Request& request,
                           const config::Offer& offer);
/// "2 at once on local", "1 to 4 at once on local".
std::string describe_concurrency(const config::Sweep& sweep, const config::Offer& offer);

}  // namespace winnow::cli
