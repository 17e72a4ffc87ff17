// Reads what /proc says of another process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace winnow::os {

struct ProcessState {
  pid_t parent = 0;
  pid_t session = 0;
  std::int64_t start_time = 0;  // It counts clock ticks since boot.
  bool is_zombie = false;
  bool is_dying = false;  // It is exiting, or about to be killed.
  bool is_stopped = false;
  bool catches_sigterm = false;
  bool ignores_sigterm = false;
};

/// Returns 0 for text that is no number.
pid_t parse_pid(std::string_view text);
std::vector<pid_t> all_processes();

/// Returns nothing for a process that is gone.
std::optional<ProcessState> state_of(pid_t pid);
std::string name_of(pid_t pid);
std::vector<std::string> arguments_of(pid_t pid);
bool reads_from_pipe(pid_t pid);

struct WrittenFile {
  std::string path;
  std::int64_t position = 0;
};

/// Returns the files that it has open for writing, other than for appending. The files themselves
/// are not touched, since that would make a network file system flush them.
std::vector<WrittenFile> files_written_by(pid_t pid);

}  // namespace winnow::os
