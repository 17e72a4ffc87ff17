// Connects processes on this machine through a socket in the file system. Its path may be of any
// length.
#pragma once

#include <string>

#include "os/fd.h"

namespace winnow::os {

// On failure these return an empty descriptor, and errno says why. None of them blocks.

/// Replaces whatever has that name.
Fd listen_at(const std::string& path);
Fd accept_from(const Fd& listener);
Fd connect_to(const std::string& path);

}  // namespace winnow::os
