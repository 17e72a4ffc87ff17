// What /proc says of another process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace winnow::os {

struct ProcessState {
  pid_t parent = 0;
  bool is_zombie = false;
  bool is_stopped = false;
  bool catches_sigterm = false;
  bool ignores_sigterm = false;
};

/// Nothing for a process that is gone.
std::optional<ProcessState> state_of(pid_t pid);
std::string name_of(pid_t pid);
std::vector<std::string> arguments_of(pid_t pid);
bool reads_from_pipe(pid_t pid);

struct WrittenFile {
  std::string path;
  std::int64_t position = 0;
};

/// The files that it has open for writing, other than for appending. The files themselves are not
/// touched, since that would make a network file system flush them.
std::vector<WrittenFile> files_written_by(pid_t pid);

}  // namespace winnow::os
