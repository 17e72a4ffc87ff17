// Finds the processes that a dead process left behind, once they are no longer anyone's
// descendants.
//
// One is traced by the session that it is still in, by a variable that it inherited, or by a parent
// that is traced. Only one that ran `setsid env -i` and has lost its parent gets away.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace winnow::os {

/// Marks all that this process starts from now on. The text names it among all processes of all
/// boots: by boot id, pid namespace, pid and start time.
std::string tag_descendants();

/// Whether the process is gone, exiting, or about to be killed.
bool is_dying(pid_t pid);

/// The process that the lineage is named after.
pid_t tag_owner(std::string_view tag);

/// The live processes of that lineage, its founder included, that this user may signal.
std::vector<pid_t> tagged_processes(std::string_view tag);

}  // namespace winnow::os
