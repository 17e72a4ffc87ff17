// Keeps track of which files of the project trials have read, and which they have overwritten.
// All results that count must come from one content of each file.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/exit_status.h"
#include "driver/fleet.h"
#include "driver/write_batch.h"

namespace winnow::driver {

/// Holds the digest of each source file on the driver's machine, by its path.
using SourceDigests = std::map<std::string, std::string>;

class ProjectUse {
 public:
  struct Findings {
    std::vector<std::string> overwritten;  // No trial had overwritten these before.
    std::optional<ExitStatus> problem;     // The run cannot go on.
  };

  ProjectUse(const ResumeState& resume_state, SourceDigests source, WriteBatch& batch);

  /// Records what the worker has done. It voids the end if its node has other code.
  Findings on_end(const Fleet::Member& node, protocol::Ended& ended);
  /// Voids the end of an attempt from an earlier run, if it has read what has changed since.
  void check_adopted(const Fleet::Member& node, protocol::Ended& ended) const;
  [[nodiscard]] const std::vector<Overwrite>& overwrites() const { return overwrites_; }

 private:
  void add(const Overwrite& overwrite, Findings& findings);
  /// Returns false if other trials have read another content.
  bool add(const protocol::Ready& node, FileRead read);

  SourceDigests source_;
  WriteBatch& batch_;
  std::map<std::string, std::string> read_;
  std::vector<Overwrite> overwrites_;
  std::map<std::string, std::string> differing_;  // Each of these nodes has another such file.
};

}  // namespace winnow::driver
