// The seam behind which ssh, Slurm and Kubernetes differ: how a node is requested, reached and
// released. Only the files in pool/engines/ know one engine from another.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/engine_settings.h"
#include "os/loop.h"
#include "pool/connection.h"

namespace winnow::pool {

/// Identifies one request for a node, and is never used again.
using RequestId = std::int64_t;

enum class ReleaseReason : std::uint8_t {
  kUnneeded,   // The node has no trials.
  kUnhealthy,  // The node has no trials, and should not be given to us again.
  kLost,       // The node may still have trials.
};

/// Receives an engine's results. Only `on_released` may be called from inside `Engine::request` or
/// `Engine::release`, and `fail` may itself call `Engine::release`.
class EngineListener {
 public:
  virtual ~EngineListener() = default;
  virtual void connect(RequestId id, const Route& route) = 0;
  /// The event is Pending, Expires or LeaseEnded.
  virtual void report(RequestId id, protocol::NodeEvent event) = 0;
  /// Says that the engine will not meet the request.
  virtual void fail(RequestId id, const std::string& why) = 0;
  virtual void on_released(RequestId id) = 0;
};

/// Provides the nodes of one pool.
class Engine {
 public:
  virtual ~Engine() = default;
  /// `host` is null for an elastic pool.
  virtual void request(RequestId id, const Host* host) = 0;
  /// Receives the standard error, so far, of the command that reaches the node.
  virtual void on_stderr(RequestId /*id*/, std::string_view /*stderr_tail*/) {}
  virtual void on_marker(RequestId id, const BootstrapMarker& marker) = 0;
  /// Gives the node its name, and corrects what its agent cannot know.
  virtual void describe_node(RequestId id, protocol::Joined& joined) = 0;
  /// Call this once for each request. It leads to `on_released`.
  virtual void release(RequestId id, ReleaseReason reason) = 0;
};

struct EngineParts {
  os::Loop& loop;
  EngineListener& listener;
  const EngineSettings& settings;
  std::string group;  // This names all of the pool's jobs or pods, and no one else's.
  Seconds grace = 0;
};

using Argv = std::vector<std::string>;

/// Gives the commands for an elastic pool's jobs or pods, which work without a running engine.
struct GroupCommands {
  struct DryRun {
    Argv argv;
    std::string input{};
  };

  std::string_view noun;  // This is "jobs" or "pods".
  /// Returns the flags that send a command to the pool's cluster.
  Argv (*cluster_flags)(const EngineSettings& settings);
  bool (*is_cluster_flag)(const std::string& flag);
  /// The command removes a group without waiting. With `graceful`, trials get their grace period.
  Argv (*remove)(const std::string& group, const Argv& cluster, bool graceful);
  /// The command prints a line with a '/' in it for each job or pod that is left.
  Argv (*list)(const std::string& group, const Argv& cluster);
  /// The command succeeds if the cluster would accept a request for a node.
  DryRun (*dry_run)(const EngineSettings& settings, const std::string& group);
};

/// Holds all that depends on a pool's type. A pointer is null where the type has no such thing.
struct EngineKind {
  std::unique_ptr<Engine> (*make_engine)(EngineParts parts);
  bool is_remote = true;
  /// Completes the settings before an engine or a command gets them. Blocks. Throws InputError,
  /// without a place, or SystemError if the engine's commands do not work.
  void (*resolve)(EngineSettings& settings) = nullptr;
  /// Adds what an agent must know about the way in which it was started.
  void (*configure_agent)(const EngineSettings& settings, protocol::Remote& remote) = nullptr;
  const GroupCommands* groups = nullptr;
  /// Returns the command that runs this shell text on a host, for hosts that may hold trials.
  Argv (*run_on_host)(const Argv& args, const std::string& host, const std::string& text) = nullptr;
  /// Lists the nodes of the allocation in which winnow was started. Blocks. Throws SystemError.
  std::vector<Host> (*allocation_hosts)() = nullptr;
  /// Blocks. Returns nothing if that allocation has no limit, or if the cluster does not answer.
  std::optional<Seconds> (*allocation_time_left)() = nullptr;
};

EngineKind kind_of(EngineType type);

/// Returns whether winnow was started inside a Slurm allocation.
bool is_in_allocation();

}  // namespace winnow::pool
