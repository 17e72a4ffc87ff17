// A keeper's Python child, which has the function imported and forks each trial ahead of time.
//
// The keeper sends one packet, with the trial's stdout and stderr attached: the working folder, the
// CPUs and each variable, with NULs between them. A waiting fork takes it and answers with a
// Record. The forker sends another for each fork that it collects.
//
// What the trial leaves behind falls to the keeper, and so does the trial if the forker dies.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "os/fd.h"
#include "os/process_tree.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class ForkHelper {
 public:
  ForkHelper(pid_t pid, os::Fd socket);

  /// Nothing if it cannot. No trial runs then.
  std::optional<pid_t> start(const protocol::Assignment& assignment, int out, int err);
  /// Makes what the keeper has collected read as if the trial were its child, and the forker not.
  void add_trial_exit(os::ReapResult& result);
  /// The keeper's descendants, without the forker and its waiting forks.
  [[nodiscard]] std::vector<pid_t> trial_processes() const;

  [[nodiscard]] bool is_usable() const { return socket_ && pid_ != 0; }
  /// Readable when `add_trial_exit` has something to add.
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
  pid_t trial_ = 0;  // until it has been collected
};

}  // namespace winnow::agent
