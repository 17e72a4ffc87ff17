// A file lease holds back any process on this host that opens the file to write, and sends SIGIO
// to its holder, until the holder closes it.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "os/fd.h"

namespace winnow::os {

/// Takes a local file system and a file of this user's. On failure the descriptor is empty, and
/// errno is EAGAIN if a process has the file open to write, or waits to.
Fd take_file_lease(const std::string& path);
/// Returns whether a process is being held back.
bool is_lease_broken(const Fd& lease);
/// Returns whether one of these processes is being held back by any lease.
bool waits_for_a_lease(std::span<const pid_t> processes);

}  // namespace winnow::os
