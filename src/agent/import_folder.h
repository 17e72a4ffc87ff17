// A function is imported in a private copy of the project, which is not that of any trial.
//
// Its forks enter trees of their own, but a path built from `__file__` still leads here, as does a
// file that the import left open. So any change here after the import is one that they would share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/read_watch.h"
#include "project/snapshot.h"
#include "project/write_guard.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class ImportFolder {
 public:
  /// Throws SystemError.
  ImportFolder(const protocol::Trees& trees, std::span<const Overwrite> overwrites);
  ~ImportFolder();
  ImportFolder(const ImportFolder&) = delete;
  ImportFolder& operator=(const ImportFolder&) = delete;

  /// Points the import at this folder.
  void place(protocol::Function& function) const;
  void on_imported();
  /// Tells the keeper of a fork what the import has made.
  void describe(protocol::Trees& trees) const;

  /// Looks for changes since the import, and returns whether there has ever been one.
  bool check(Seconds elapsed);
  /// Returns the path that has changed, or "" if none has or only an original behind a link.
  [[nodiscard]] const std::string& changed() const { return changed_; }
  /// Adds to the end of a fork what it has done here.
  void add_to(protocol::Ended& ended);

 private:
  void add_made(const std::string& path);
  [[nodiscard]] std::string stamp_of(const std::string& path) const;

  project::Layout layout_;
  project::Tree tree_;
  project::ReadWatch reads_;
  project::WriteGuard guard_;
  std::vector<protocol::Entry> made_;
  std::map<std::string, std::string> stamps_;
  std::string changed_;
  std::vector<Overwrite> overwrites_;
  Seconds scan_at_ = 0;
};

}  // namespace winnow::agent
