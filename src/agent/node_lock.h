// Makes sure that nothing of an earlier agent's trials still runs before this agent starts any.
//
// An agent and its keepers share a lock on one file, so getting that lock alone proves that they
// are all gone. Keepers that were killed may have left processes behind; the file holds their tag.
#pragma once

#include <functional>
#include <string>

#include "os/lock.h"
#include "os/loop.h"

namespace winnow::agent {

/// Kills what an earlier agent left, if it and its keepers are gone. If they are not, they are
/// woken in case they were suspended, and killed too once they have had their time since
/// `waiting_since`. Call it again until it returns true. Throws SystemError.
bool clear_earlier_trials(const std::string& lock_path, Seconds waiting_since);

class NodeLock {
 public:
  /// Calls `on_done` from the loop, with the descriptor that keepers must keep open.
  /// Throws SystemError, here or from the loop.
  /// `exit_timeout` is how long this agent may take to exit once its driver is gone.
  NodeLock(os::Loop& loop, std::string lock_path, Seconds exit_timeout,
           std::function<void(int)> on_done);

  /// Records that this agent leaves nothing behind.
  void mark_clean_exit();

 private:
  void try_acquire();

  std::string path_;
  Seconds exit_timeout_;
  Seconds waiting_since_;
  os::FileLock lock_;
  std::function<void(int)> on_done_;
  bool done_ = false;
  os::Timer retry_;
};

/// Names a lock file among all files of all machines.
std::string name_of_lock(const std::string& path);

}  // namespace winnow::agent
