// Defines what a pool tells a driver about a node that the driver asked for.
//
// Each request ends with exactly one Gone. Before that may come any number of Pending, one Joined
// and the agent's messages; Expires at any time; and after it, one LeaseEnded.
#pragma once

#include <string>
#include <variant>

#include "protocol/messages.h"

namespace winnow::protocol {

/// The engine has the request, and has not met it yet.
struct Pending {
  std::string name;
  std::string reason;  // The reason is in the engine's words.
};

/// The agent has answered, and awaits a Setup.
struct Joined {
  std::string name;
  std::string address;  // Other nodes reach the node at this address.
  Hardware hardware;
};

/// The engine will take the node away at this time.
struct Expires {
  Seconds at = 0;
};

struct Gone {
  std::string why;
  /// From this time on, none of the node's trials can be running. That also holds once the host is
  /// ready again under the same lock.
  Seconds lease_expires_at = 0;
  bool ran_out_of_memory = false;  // The engine has said so.
};

/// The engine has seen the node end, so its trials are gone sooner than Gone had to assume.
struct LeaseEnded {
  Seconds at = 0;
  bool ran_out_of_memory = false;
};

using NodeEvent = std::variant<Pending, Joined, Expires, Gone, LeaseEnded, Ready, Leaving,
                               Conditions, GpuLoad, ClaimAnswer, Imported, Placed, Reported,
                               MetricExample, Returning, Warning, Ended, Recalled>;

/// Holds what a driver asks of a node. The pool takes care of leases and files.
using NodeCommand =
    std::variant<Setup, Claim, Unclaim, Launch, Stop, Backpressure, Adopt, Forget, Recall>;

}  // namespace winnow::protocol
