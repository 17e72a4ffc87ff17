// The engine for a fixed list of hosts: this machine, ssh hosts, or a Slurm allocation's nodes.
#pragma once

#include <functional>

#include "pool/engine.h"

namespace winnow::pool {

/// Returns the command that starts a shell on the host, or an empty one for this machine.
using ShellCommand = std::function<Argv(const EngineSettings&, const Host&)>;
/// Corrects what the host's agent cannot know.
using DescribeHost = std::function<void(const Host&, protocol::Joined&)>;

std::unique_ptr<Engine> make_host_engine(EngineParts parts, ShellCommand shell_command,
                                         DescribeHost describe_host = {});

}  // namespace winnow::pool
