// What winnow says to Slurm's commands, and how it reads their answers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/engine.h"

namespace winnow::pool {

/// One `srun` for each node, all under one job name.
std::unique_ptr<Engine> make_slurm_engine(EngineParts parts);

/// Asks for a job of one node, with a shell on it. `extra` comes before the pool's `args`.
std::vector<std::string> job_command(EngineSettings settings, const std::string& name,
                                     const std::vector<std::string>& extra);
/// Those of `args` that squeue and scancel need too.
std::vector<std::string> cluster_args(const EngineSettings& settings);
/// `squeue` or `scancel`, for this user's jobs of that name.
std::vector<std::string> about_jobs(const std::string& program, const std::string& name,
                                    const std::vector<std::string>& cluster);

/// "1-02:03:04", "3:04". Nothing for "UNLIMITED" and the like.
std::optional<Seconds> parse_slurm_time(std::string_view text);
/// "4(x2),8" as 4, 4, 8. Empty if it is not of that form.
std::vector<std::int64_t> parse_cpus_per_node(std::string_view text);

// For a winnow that was started inside an allocation.

bool is_in_allocation();
/// Blocks. Throws SystemError.
std::vector<Host> allocation_hosts();
/// Blocks. Nothing if it has no limit, or Slurm does not answer.
std::optional<Seconds> allocation_time_left();
std::optional<Bytes> allotted_memory(const Host& host);
/// Starts a step with a shell on that node.
std::vector<std::string> step_command(const EngineSettings& settings, const Host& host);

}  // namespace winnow::pool
