// What differs between ssh, Slurm and Kubernetes: how a node is asked for, reached and given back.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/engine_settings.h"
#include "os/loop.h"
#include "pool/connection.h"

namespace winnow::pool {

/// One request for a node. It is never used again.
using Ticket = std::int64_t;

/// Where an engine's results go. It is never called from inside `request` or `dispose`, but `fail`
/// may itself call `dispose`.
class Requester {
 public:
  virtual ~Requester() = default;
  virtual void connect(Ticket ticket, const Route& route) = 0;
  /// Pending, Expires or LeaseEnded.
  virtual void report(Ticket ticket, protocol::NodeEvent event) = 0;
  /// The engine will not meet the request.
  virtual void fail(Ticket ticket, const std::string& why) = 0;
  virtual void on_disposed(Ticket ticket) = 0;
};

class Engine {
 public:
  enum class Parting : std::uint8_t {
    kEmpty,    // no trial is on it
    kShunned,  // likewise, and it should not be given to us again
    kLost,     // trials may be
  };

  virtual ~Engine() = default;
  /// `host` is null for an elastic pool.
  virtual void request(Ticket ticket, const Host* host) = 0;
  /// The command's standard error so far.
  virtual void on_complaint(Ticket /*ticket*/, std::string_view /*complaints*/) {}
  virtual void on_cue(Ticket ticket, const Cue& cue) = 0;
  /// Gives the node its name, and corrects what its agent cannot know.
  virtual void introduce(Ticket ticket, protocol::Joined& joined) = 0;
  /// Once for each request. Leads to `on_disposed`.
  virtual void dispose(Ticket ticket, Parting parting) = 0;
};

struct EngineParts {
  os::Loop& loop;
  Requester& requester;
  const EngineSettings& settings;
  std::string name;  // of all its jobs or pods, and of no one else's
  Seconds grace = 0;
};

/// For this machine, ssh hosts, and the nodes of a Slurm allocation.
std::unique_ptr<Engine> make_host_engine(EngineParts parts);

}  // namespace winnow::pool
