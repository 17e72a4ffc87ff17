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
  /// These "NAME=value" entries replace or add to the inherited ones; the last of a name wins. A
  /// bare "NAME" removes one.
  std::span<const std::string> variables{};
  std::string workdir{};                 // If this is empty, the folder is inherited.
  std::span<const std::int64_t> cpus{};  // If this is empty, the affinity is inherited.
  int in = 0;
  int out = 1;
  int err = 2;
  bool dies_with_parent = false;
};

/// The child starts in its own process group, with default signal handling and the limit on open
/// files that we were given. Throws SystemError, naming the step that failed; no process is left
/// then.
pid_t spawn(const Program& program);

/// Runs the program in place of this process, which keeps its group. Throws SystemError.
[[noreturn]] void exec(const Program& program);

/// Restores default signal handling and the limit on open files, between fork and exec.
void reset_for_exec();

/// Says why a program could not be executed. `exists` says that its file was found.
std::string describe_exec_failure(const std::string& name, int error, bool exists);

/// Raises our own limit on open files as far as allowed.
void raise_fd_limit();

/// Returns the file that `spawn` would execute for `name`, given this PATH and working folder.
std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& path,
                                        const std::string& workdir);

}  // namespace winnow::os
