// Forks, finds, measures, signals and reaps this process's descendants.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"

namespace winnow::os {

/// From now on orphaned descendants become our children, so that none can slip away, and having no
/// child means having no descendant.
void become_subreaper();

/// Runs `body` in a copy of this single-threaded process, which `ps` calls `name`, with only the
/// descriptors in `kept` open above 2 and all signals blocked. The copy exits when `body` ends.
pid_t fork_child(const char* name, std::span<const int> kept, const std::function<void()>& body);

struct Reaped {
  pid_t pid = 0;
  std::optional<int> exit_code;
  std::optional<int> signal;
  Seconds cpu_time = 0;  // This includes the descendants that it waited for.
  Bytes max_rss = 0;     // This is the largest among it and those descendants.

  /// `status` is as wait() gives it.
  static Reaped of(pid_t pid, int status);
};

struct ReapResult {
  std::vector<Reaped> reaped;
  bool children_left = false;
};

/// Collects every child that has ended, without blocking.
ReapResult reap_children();

/// Returns nothing if it does not wait, and the child has not ended.
std::optional<Reaped> reap_child(pid_t pid, bool waits);

/// Returns our descendants, parents first, leaving out the subtrees under `spared`. A process that
/// forks meanwhile may be missed, so ask again until `reap_children` finds none left.
std::vector<pid_t> descendants(std::span<const pid_t> spared = {});
std::vector<pid_t> descendants_of(pid_t root, std::span<const pid_t> spared = {});

// These two leave out mapped files, whose pages the kernel takes back when it needs them.

/// Returns the processes' resident memory. If the plain sum over several of them is above
/// `exact_above`, pages that they share are counted once instead, which is slower.
Bytes resident_memory(std::span<const pid_t> processes, Bytes exact_above);
/// Returns their memory without what they still share with `origin`, from which they were forked.
Bytes memory_added(std::span<const pid_t> processes, pid_t origin);
/// Returns the process's resident memory that no file backs.
Bytes anonymous_memory(pid_t pid);

/// Sends `signal` once to each. Process group `group`, unless 0, gets it in one call, which a
/// forking process cannot outrun.
void signal_processes(std::vector<pid_t> targets, int signal, pid_t group = 0);

/// Sends SIGSTOP, and waits until all their threads have stopped, for at most `patience`.
void suspend_processes(const std::vector<pid_t>& targets, Seconds patience);

/// Sets the name that `ps` shows.
void set_process_name(const char* name);

}  // namespace winnow::os
