// Keeps a trial from overwriting a large file of the project through its link, where the kernel
// allows that. Opening the file to write is held back until the link has become a copy, or until
// the trial has been killed.
//
// It covers the newest files only, as those are the outputs of runs by hand. project/write_guard.h
// catches any write that gets through.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "os/fd.h"
#include "project/tree.h"

namespace winnow::agent {

class LinkLeases {
 public:
  struct Protected {
    const project::Item* link;
    std::string file;  // This is the link's target, or a file in it.
    bool is_busy =
        false;  // Someone keeps it open for writing, so a lease is not worth waiting for.
  };

  /// Returns the files that are worth a lease.
  static std::vector<Protected> choose(const project::Layout& layout);

  /// The trial may reach the files through any of the trees. It gets a copy at once of each file
  /// to which a write was averted. Unless it is the trees' only user, no link is replaced later.
  LinkLeases(std::span<Protected> files, std::vector<project::Tree> trees,
             std::span<const Overwrite> overwrites, bool is_only_user);

  /// Call this on SIGIO, with the processes of the trial. Returns what it still waits to write to,
  /// although no copy stands in for that. In that case it must be killed before this ends.
  std::vector<Overwrite> on_break(const std::vector<pid_t>& processes);

 private:
  struct Lease {
    const Protected* what;
    os::Fd file;
    bool may_get_copy = false;
  };

  [[nodiscard]] Overwrite overwrite_of(const Protected& what) const;
  void replace_by_copies(const project::Item& link) const;

  std::vector<project::Tree> trees_;
  std::vector<Lease> leases_;
};

}  // namespace winnow::agent
