// Starts programs with vfork, which costs the same however large the parent is.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace winnow::os {

struct Program {
  std::span<const std::string> argv;
  /// If set, this file is executed, and `argv[0]` is not looked up on the child's PATH.
  std::string path{};
  /// These "NAME=value" entries replace or add to the inherited ones; the last of a name wins. A
  /// bare "NAME" removes one.
  std::span<const std::string> variables{};
  std::string workdir{};                 // If this is empty, the folder is inherited.
  std::span<const std::int64_t> cpus{};  // If this is empty, the affinity is inherited.
  int in = 0;
  int out = 1;
  int err = 2;
  /// The child gets its own session, and so no terminal. Otherwise it gets only its own group.
  bool new_session = false;
  bool dies_with_parent = false;
};

/// The child starts with default signal handling and the limit on open files that we were given.
/// Throws SystemError, naming the step that failed; no process is left then.
pid_t spawn(const Program& program);

/// Runs the program in place of this process, which keeps its group. Throws SystemError.
[[noreturn]] void exec(const Program& program);

/// Raises our own limit on open files as far as allowed.
void raise_fd_limit();

/// Returns the file that `spawn` would execute for `name`, given this PATH and working folder.
std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& path,
                                        const std::string& workdir);

}  // namespace winnow::os
