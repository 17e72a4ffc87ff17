// Keeps a trial from overwriting a large file of the project through its link, where the kernel
// allows that. Opening the file to write is held back until the link has become a copy.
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
  /// Returns the links that are worth a lease.
  static std::vector<const project::Item*> choose(const project::Layout& layout);

  /// The trial may reach the files through any of the trees. It gets a copy at once of each file
  /// to which a write was averted.
  LinkLeases(std::span<const project::Item* const> links, std::vector<project::Tree> trees,
             std::span<const Overwrite> overwrites);

  /// Call this on SIGIO, with the processes of the trial. Returns the files that it still waits to
  /// write to, by another path than their links. In that case it must be killed before this ends.
  std::vector<Overwrite> on_break(const std::vector<pid_t>& processes);

 private:
  struct Lease {
    const project::Item* link;
    os::Fd file;
    bool was_copied = false;
  };

  void replace_by_copies(const project::Item& link) const;

  std::vector<project::Tree> trees_;
  std::vector<Lease> leases_;
};

}  // namespace winnow::agent
