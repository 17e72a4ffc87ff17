// How many nodes an elastic pool should ask for, and when it gives one back. The same for every
// engine. No I/O and no clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"

namespace winnow::schedule {

struct Elasticity {
  std::int64_t min_nodes = 0;
  std::int64_t max_nodes = 0;
  std::int64_t max_pending = 4;
  Seconds idle_timeout = 60;
};

/// By shape: the workers that could start now but for want of a node.
using Demand = std::vector<double>;

/// A pool's nodes.
struct Supply {
  std::int64_t held = 0;  // all that the engine has of ours, also those on their way back
  std::int64_t pending = 0;
  std::int64_t starting = 0;
  std::int64_t ready = 0;
  std::int64_t may_request = 0;          // fewer while its requests fail
  std::span<const std::int64_t> room{};  // by shape: the workers that one empty node holds
};

/// How many more nodes to request; if negative, how many of those that are pending or starting to
/// cancel. What the nodes on their way will hold is taken out of `demand`, for the next pool.
std::int64_t scale(const Elasticity& limits, const Supply& supply, bool work_remains,
                   Demand& demand);

/// When to release one of `ready` nodes, which has been idle since then.
Seconds release_time(const Elasticity& limits, std::int64_t ready, Seconds idle_since,
                     bool work_remains);

/// The wait after so many failures in a row: a second, doubled each time.
Seconds back_off(std::int64_t failures, Seconds longest);

}  // namespace winnow::schedule
