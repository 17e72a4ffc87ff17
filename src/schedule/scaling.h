// The scaling policy decides how many nodes an elastic pool requests, and when it releases one. It
// is the same for every engine, does no I/O and reads no clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"

namespace winnow::schedule {

struct ScalingLimits {
  std::int64_t min_nodes = 0;
  std::int64_t max_nodes = 0;
  std::int64_t max_pending = 4;
  Seconds idle_timeout = 60;
};

/// Demand counts, for each shape, the workers that could start now if there were nodes for them.
using Demand = std::vector<double>;

/// Supply counts a pool's nodes.
struct Supply {
  std::int64_t held = 0;  // The engine has this many of ours, including those being released.
  std::int64_t pending = 0;
  std::int64_t starting = 0;
  std::int64_t ready = 0;
  std::int64_t may_request = 0;          // This falls while the pool's requests fail.
  std::span<const std::int64_t> room{};  // One empty node holds this many workers of each shape.
};

/// Returns how many more nodes to request or, if negative, how many pending or starting ones to
/// cancel. Subtracts what the coming nodes will hold from `demand`, which the next pool then gets.
std::int64_t scale(const ScalingLimits& limits, const Supply& supply, bool work_remains,
                   Demand& demand);

/// Returns when to release an idle node, in a pool that has `ready` nodes.
Seconds release_time(const ScalingLimits& limits, std::int64_t ready, Seconds idle_since,
                     bool work_remains);

/// Returns the wait after so many failures in a row. It starts at a second and doubles each time.
Seconds back_off(std::int64_t failures, Seconds longest);

}  // namespace winnow::schedule
