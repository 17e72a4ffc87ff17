// The resources in use over all nodes, kept up to date at the cost of the nodes that change.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/status.h"

namespace winnow::driver {

class Usage {
 public:
  /// `described` is the node as `status` shows it; null for one that is not shown.
  void update(NodeId node, const Value& described);
  /// Fills in its `uses` and `nodes`.
  void describe(StatusSummary& gist) const;

 private:
  struct Entry {
    std::string state;
    std::vector<StatusSummary::Use> uses;
  };

  void count(const Entry& entry, int times);

  std::vector<Entry> entries_;
  std::vector<StatusSummary::Use> uses_;
  std::map<std::string, std::int64_t> states_;
};

}  // namespace winnow::driver
