// At most one time for each node, earliest first.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/ids.h"
#include "base/units.h"

namespace winnow::driver {

class NodeTimes {
 public:
  void set(NodeId node, Seconds time) {
    erase(node);
    by_node_.emplace(node, time);
    by_time_.emplace(time, node);
  }

  void erase(NodeId node) {
    if (const auto entry = by_node_.extract(node)) by_time_.erase({entry.mapped(), node});
  }

  [[nodiscard]] Seconds first() const {
    return by_time_.empty() ? kNever : by_time_.begin()->first;
  }

  /// Takes out a node whose time has come, if there is one.
  std::optional<NodeId> take_due(Seconds now) {
    if (first() > now) return std::nullopt;
    const NodeId node = by_time_.begin()->second;
    erase(node);
    return node;
  }

  [[nodiscard]] const std::map<NodeId, Seconds>& all() const { return by_node_; }

 private:
  std::map<NodeId, Seconds> by_node_;
  std::set<std::pair<Seconds, NodeId>> by_time_;
};

}  // namespace winnow::driver
