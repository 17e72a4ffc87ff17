// Defines the messages between an agent and its keepers.
//
// A keeper answers each Assignment with exactly one Ended, and only then takes another. When the
// agent closes the socket, the keeper stops its worker and exits. Both ends are the same binary, so
// they exchange no version.
#pragma once

#include "protocol/messages.h"

namespace winnow::protocol {

/// Says where the private copies of the project come from, and where they go.
struct Trees {
  std::string folder;
  std::string snapshot;
  std::string agent;     // This token marks the idle trees that this agent's keepers may take.
  std::string suffix{};  // See Project.
  /// A forked trial has these: the tree in which its function was imported, and what that made.
  std::string import_tree{};
  std::vector<Entry> made_by_import{};
};

/// Tells a keeper to run a worker, with what the agent has decided for it.
struct Assignment {
  Launch launch;
  std::vector<std::int64_t> affinity{};
  Seconds lease_expires_at = kNever;  // The keeper stops the worker then, even if the agent hangs.
  bool signalled_as_a_job = false;    // This is copied from Remote.
  std::optional<Trees> trees{};
  Seconds hold = 0;  // If this is set, it suspends the worker then, and kills it this much later.
};

struct LeaseRenewed {
  Seconds expires_at = 0;
};

/// Asks for a Suspended. A worker that cannot be held is stopped instead.
struct Suspend {};

/// Only this lets a suspended worker go on. Any order to stop one kills it.
struct Continue {
  Seconds lease_expires_at = 0;
};

using ToKeeper = std::variant<Assignment, Stop, LeaseRenewed, Suspend, Continue>;

/// Comes first from a keeper that a fork server has started, whose pid the agent cannot know.
struct KeeperStarted {
  std::int64_t pid = 0;
};

/// Says that the keeper is not stuck: it delays a Stop until its worker has finished saving.
struct AwaitingSave {};

/// Says that the keeper's fork helper is gone, so its present worker must be its last.
struct KeeperRetiring {};

/// Says that the worker's processes are suspended, and that all they have printed was sent.
struct Suspended {};

using FromKeeper = std::variant<KeeperStarted, AwaitingSave, KeeperRetiring, Suspended, Reported,
                                MetricExample, Printed, Warning, Ended>;

}  // namespace winnow::protocol
