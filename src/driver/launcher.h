// Turns an attempt into what its node is told and what is recorded: its command and its variables.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "driver/attempt.h"

namespace winnow::driver {

class Launcher {
 public:
  /// `directory` is the sweep's, absolute.
  Launcher(const config::Sweep& sweep, const Fleet& fleet, std::string directory);

  std::pair<protocol::Launch, AttemptStarted> prepare(const Attempt& attempt);
  [[nodiscard]] AttemptPlaced record(const Attempt& attempt, const protocol::Placed& placed) const;

 private:
  std::int64_t threads_of(const Attempt& attempt);
  void add_gpu_variables(const Attempt& attempt, protocol::Launch& launch) const;

  const config::Sweep& sweep_;
  const Fleet& fleet_;
  std::string directory_;
  std::map<std::pair<ShapeId, NodeId>, std::int64_t> threads_;
};

}  // namespace winnow::driver
