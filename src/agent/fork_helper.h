// A fork helper is a keeper's Python child, which forks each trial of a function ahead of time.
//
// The keeper sends one packet, with the trial's stdout and stderr attached: the working folder, the
// CPUs and each variable, with NULs between them. A waiting fork takes it and answers with a
// Record. The helper sends another for each fork that it collects.
//
// What the trial leaves behind falls to the keeper, and so does the trial if the helper dies.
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

  /// Returns the trial's pid. If it returns nothing, no trial runs.
  std::optional<pid_t> start(const protocol::Assignment& assignment, int out, int err);
  /// Changes `result` to read as if the trial were the keeper's child, and the helper were not.
  void add_trial_exit(os::ReapResult& result);
  /// Returns the keeper's descendants, without the helper and its waiting forks.
  [[nodiscard]] std::vector<pid_t> trial_processes() const;

  [[nodiscard]] bool is_usable() const { return socket_ && pid_ != 0; }
  /// This descriptor is readable when `add_trial_exit` has something to add.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Returns 0 once the helper has been reaped.
  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Returns the memory that each trial shares with the helper from its start.
  [[nodiscard]] Bytes inherited() const { return inherited_; }

 private:
  struct Record {
    static constexpr std::int64_t kStarted = -1;
    std::int64_t pid = 0;
    std::int64_t status = 0;  // The status is as wait() gives it.
    std::int64_t cpu_microseconds = 0;
    std::int64_t peak_kib = 0;
  };

  /// Returns nothing rather than block.
  std::optional<Record> read_record();

  pid_t pid_;
  os::Fd socket_;
  Bytes inherited_;
  pid_t trial_ = 0;  // This is 0 again once the trial has been reaped.
};

}  // namespace winnow::agent
