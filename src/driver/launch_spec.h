// Turns an attempt into what its nodes are told and what is recorded: commands and variables.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "driver/attempt.h"
#include "driver/write_batch.h"

namespace winnow::driver {

class LaunchSpec {
 public:
  /// `directory` is the sweep's absolute path.
  LaunchSpec(const config::Sweep& sweep, const Fleet& fleet,
             const std::vector<Overwrite>& overwrites, std::string directory);

  /// Returns a launch for each worker, and adds what must be committed before they are sent.
  std::vector<protocol::Launch> prepare(const Attempt& attempt, WriteBatch& batch,
                                        std::optional<AttemptId> after = std::nullopt);
  /// Returns what each worker's node must have imported, which for a command is nothing.
  std::vector<protocol::Function> functions_for(const Need& need, const Table& params,
                                                const schedule::Placement& placement);
  /// Stands for an attempt that was sent then, as today's definition would run and read it.
  [[nodiscard]] std::string fingerprint(Seconds sent_at) const;
  void on_edit() { threads_.clear(); }
  [[nodiscard]] WorkerPlaced record(const Attempt& attempt, const protocol::Placed& placed) const;

 private:
  [[nodiscard]] config::Bindings bindings_on(NodeId node, const Attempt& attempt,
                                             std::string_view port) const;
  [[nodiscard]] std::vector<std::string> recorded_variables(NodeId node,
                                                            const config::Bindings& bindings) const;
  [[nodiscard]] config::Bindings recorded_bindings(NodeId node, const Attempt& attempt,
                                                   std::string_view port) const;
  protocol::Launch launch_of(const Attempt& attempt, const schedule::Placement& placement,
                             std::int64_t rank);
  /// Returns the variables that follow from a worker's grant.
  std::vector<std::string> resource_variables(const Need& need,
                                              const schedule::Placement& placement,
                                              const schedule::Grant& grant);
  std::int64_t threads_of(const Need& need, NodeId node);
  void add_gpu_variables(const schedule::Placement& placement, const schedule::Grant& grant,
                         std::vector<std::string>& variables) const;
  void share_tree(const Attempt& attempt, protocol::Launch& launch) const;
  void add_rank_variables(const Attempt& attempt, protocol::Launch& launch) const;

  const config::Sweep& sweep_;
  const Fleet& fleet_;
  const std::vector<Overwrite>& overwrites_;
  std::string directory_;
  std::string definition_;  // No edit of a running sweep changes this.
  std::map<std::pair<ShapeId, NodeId>, std::int64_t> threads_;
};

}  // namespace winnow::driver
