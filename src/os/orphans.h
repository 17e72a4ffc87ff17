// Finds the processes that a dead process left behind, once they are no longer anyone's
// descendants.
//
// A process is traced by the session that it is still in, by a variable that it inherited, or by a
// parent that is traced. Only a process that ran `setsid env -i` and has lost its parent gets away.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace winnow::os {

/// Tags all that this process starts from now on. Returns the tag, which names this process among
/// those of all boots: by boot id, pid namespace, pid and start time.
std::string tag_descendants();

/// Returns whether the process is gone, exiting, or about to be killed.
bool is_dying(pid_t pid);

/// Returns the process that the tag names, or 0 for text that is not a tag.
pid_t tag_owner(std::string_view tag);

/// Returns the live processes with this tag, its owner included, that this user may signal.
std::vector<pid_t> tagged_processes(std::string_view tag);

}  // namespace winnow::os
