// A keeper's Python child, which has the function imported and forks each trial.
//
// The keeper sends a length of 8 bytes with the trial's stdout and stderr attached, and then that
// many bytes: the working folder, the CPUs and each variable, with NULs between them. Two Records
// come back, one when the trial has started and one when the forker has collected it.
//
// What the trial leaves behind falls to the keeper, and so does the trial if the forker dies.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "os/fd.h"
#include "os/process_tree.h"
#include "protocol/messages.h"

namespace winnow::agent {

class Forker {
 public:
  Forker(pid_t pid, os::Fd socket);

  /// Nothing if it is of no more use. No trial has started then.
  std::optional<pid_t> start(const protocol::Launch& launch, int out, int err);
  /// Makes what the keeper has collected read as if the trial were its child, and the forker not.
  void amend(os::Harvest& harvest);

  /// Readable when `amend` has something to add. Negative once it is of no more use.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// 0 once it has been collected.
  [[nodiscard]] pid_t pid() const { return pid_; }
  /// The memory that each trial has from the start, and shares.
  [[nodiscard]] Bytes inherited() const { return inherited_; }

 private:
  struct Record {
    static constexpr std::int64_t kStarted = -1;
    std::int64_t pid = 0;
    std::int64_t status = 0;  // as from wait
    std::int64_t cpu_microseconds = 0;
    std::int64_t peak_kib = 0;
  };

  /// Does not block.
  std::optional<Record> read_record();

  pid_t pid_;
  os::Fd socket_;
  Bytes inherited_;
  bool has_trial_ = false;
  std::optional<Record> end_;
};

}  // namespace winnow::agent
