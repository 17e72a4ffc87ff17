// Builds Slurm's command lines, and parses what Slurm prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/engine.h"

namespace winnow::pool {

/// Requests a job of one node, with a shell on it. `extra` comes before the pool's `args`.
Argv job_command(EngineSettings settings, const std::string& name, const Argv& extra);
/// Starts a step with a shell on one node of the allocation that winnow runs in.
Argv step_command(const EngineSettings& settings, const Host& host);
/// Returns those of the pool's `args` that squeue and scancel need too.
Argv cluster_args(const EngineSettings& settings);
/// Returns `squeue` or `scancel` for this user's jobs of that name, with `extra` at the end.
Argv group_command(const std::string& program, const std::string& name, const Argv& cluster,
                   const Argv& extra);

/// Parses "1-02:03:04" or "3:04". Returns nothing for "UNLIMITED" and the like.
std::optional<Seconds> parse_slurm_time(std::string_view text);
/// Parses "4(x2),8" as 4, 4, 8. Returns an empty list if the text is not of that form.
std::vector<std::int64_t> parse_cpus_per_node(std::string_view text);

// These three describe the allocation that winnow runs in; see EngineKind.
std::vector<Host> allocation_hosts();
std::optional<Seconds> allocation_time_left();
void describe_allocated_host(const Host& host, protocol::Joined& joined);

}  // namespace winnow::pool
