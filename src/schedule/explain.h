// Shapes, nodes and shortages, in words and as JSON.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/value.h"
#include "schedule/node.h"

namespace winnow::schedule {

/// A running trial and what it holds.
struct Holder {
  TrialId trial;
  const Shape* shape;
  const Devices* devices;
};

/// "4 CPUs, 0.5 GPU and 8 GiB of memory".
std::string describe(const Shape& shape);
/// "64 CPUs, 3 GPUs and 256 GiB of memory".
std::string describe(const Capacity& capacity);

/// "needs 3 GPUs; local has 0 of 3 free (held by trial 4)", for each dimension that falls short.
std::string explain_shortage(const Shape& shape, std::string_view node_name, const Node& node,
                             std::span<const Holder> holders);
/// "needs 4 GPUs, but local has 3", for a shape that does not fit on the empty node.
std::string explain_misfit(const Shape& shape, std::string_view node_name, const Node& node);

/// Nodes that are alike.
struct NodeKind {
  std::string name;
  Capacity capacity;
  std::int64_t count = 1;
};

/// How many workers of this shape they hold when idle, counting to `limit` at most.
std::int64_t room_in(std::span<const NodeKind> kinds, const Shape& shape, std::int64_t limit);
/// Why they could not hold a trial of this shape even when idle; empty if they could.
std::string explain_misfit(const Shape& shape, std::span<const NodeKind> kinds);

/// What the shape asks for, leaving out what it does not.
Table needs_of(const Shape& shape);
/// `cpus`, `gpus`, `memory_bytes` and any `custom` amounts that are free.
Table free_on(const Node& node);

}  // namespace winnow::schedule
