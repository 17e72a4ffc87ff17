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
  /// What to execute, where that is not `argv[0]` looked up on the child's PATH.
  std::string path{};
  /// "NAME=value" entries that replace or add to the inherited ones; the last of a name wins.
  /// A bare "NAME" removes one.
  std::span<const std::string> variables{};
  std::string workdir{};                 // empty: ours
  std::span<const std::int64_t> cpus{};  // empty: ours
  int in = 0;
  int out = 1;
  int err = 2;
  /// A session of its own, and so no terminal. Otherwise only a process group of its own.
  bool new_session = false;
  bool dies_with_parent = false;
};

/// The child starts with default signal handling and the limit on open files that we were given.
/// Throws SystemError, naming the step that failed; no process is left then.
pid_t spawn(const Program& program);

/// Like `spawn`, but in place of this process, which keeps its group. Throws SystemError.
[[noreturn]] void exec(const Program& program);

/// Raises our own limit on open files as far as allowed.
void raise_fd_limit();

/// The file that `spawn` would execute for `name`, given this PATH and working folder.
std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& path,
                                        const std::string& workdir);

}  // namespace winnow::os
