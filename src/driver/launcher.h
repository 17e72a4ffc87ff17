// Turns an attempt into what its nodes are told and what is recorded: commands and variables.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "driver/attempt.h"

namespace winnow::driver {

class Launcher {
 public:
  /// `directory` is the sweep's, absolute.
  Launcher(const config::Sweep& sweep, const Fleet& fleet, std::string directory);

  /// Appends a launch for each worker, and what must be committed before they are sent.
  void prepare(const Attempt& attempt, std::vector<protocol::Launch>& launches,
               std::vector<Change>& changes);
  [[nodiscard]] WorkerPlaced record(const Attempt& attempt, const protocol::Placed& placed) const;

 private:
  [[nodiscard]] config::Bindings bindings_on(NodeId node, const Attempt& attempt,
                                             std::string_view port) const;
  [[nodiscard]] std::vector<std::string> recorded_variables(NodeId node,
                                                            const config::Bindings& bindings) const;
  protocol::Launch launch_of(const Attempt& attempt, std::int64_t rank);
  std::int64_t threads_of(const Need& need, NodeId node);
  void add_gpu_variables(const Attempt& attempt, protocol::Launch& launch) const;
  void add_rank_variables(const Attempt& attempt, protocol::Launch& launch) const;

  const config::Sweep& sweep_;
  const Fleet& fleet_;
  std::string directory_;
  std::map<std::pair<ShapeId, NodeId>, std::int64_t> threads_;
};

}  // namespace winnow::driver
