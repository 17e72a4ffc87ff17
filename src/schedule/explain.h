// These functions describe shapes, nodes and shortages, in words and as JSON.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/value.h"
#include "schedule/node.h"

namespace winnow::schedule {

/// A holder is a running trial, with the resources that it holds.
struct Holder {
  TrialId trial;
  const Shape* shape;
  const Devices* devices;
};

/// Returns text such as "4 CPUs, 0.5 GPU and 8 GiB of memory".
std::string describe(const Shape& shape);
std::string describe(const Capacity& capacity);

/// Says of each shortage, for example, "needs 3 GPUs; local has 0 of 3 free (held by trial 4)".
std::string explain_shortage(const Shape& shape, std::string_view node_name, const Node& node,
                             std::span<const Holder> holders);
/// Says why a shape does not fit on the empty node, as in "needs 4 GPUs, but local has 3".
std::string explain_misfit(const Shape& shape, std::string_view node_name, const Node& node);

/// A kind stands for `count` nodes with the same capacity.
struct NodeKind {
  std::string name;
  Capacity capacity;
  std::int64_t count = 1;
};

/// Returns how many workers of this shape the nodes hold when idle, counting to `limit` at most.
std::int64_t room_in(std::span<const NodeKind> kinds, const Shape& shape, std::int64_t limit);
/// Says why even idle nodes could not hold a trial of this shape, or returns "" if they could.
std::string explain_misfit(const Shape& shape, std::span<const NodeKind> kinds);

/// Returns only the resources that the shape asks for.
Table needs_of(const Shape& shape);
/// Returns the node's free `cpus`, `gpus`, `memory_bytes` and any `custom` amounts.
Table free_on(const Node& node);

}  // namespace winnow::schedule
