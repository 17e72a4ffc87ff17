// Finds out which files of the project the trials in one tree read.
//
// The time of access tells, where the file system keeps it. Elsewhere the kernel reports each
// opening, and where it cannot, every copy counts as read.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "os/open_watch.h"
#include "project/tree.h"

namespace winnow::project {

class ReadWatch {
 public:
  /// Construct this before a trial starts in the tree, whose layout must outlive it.
  explicit ReadWatch(const Tree& tree);

  [[nodiscard]] bool shows_access() const { return !opened_; }
  /// Returns the files that this has not returned before. `changes` are from a scan of the tree.
  std::vector<FileRead> take(const Changes& changes);
  /// Drops the openings that winnow itself has caused since `take`.
  void skip();

 private:
  [[nodiscard]] std::vector<const Item*> opened_items();

  const Layout& layout_;
  std::optional<os::OpenWatch> opened_;
  std::set<const Item*> reported_;
};

}  // namespace winnow::project
