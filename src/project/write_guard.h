// Notices when something behind a tree's guarded links has been changed in place.
#pragma once

#include <set>
#include <vector>

#include "base/units.h"
#include "project/tree.h"

namespace winnow::project {

/// Returns whether a linked folder has too many entries to become a folder of links.
bool is_too_large_to_expand(const std::string& folder);

class WriteGuard {
 public:
  /// The layout must outlive this. Without `shows_access`, every link counts as followed.
  WriteGuard(const Layout& layout, bool shows_access);

  /// Returns what has changed behind the links that were followed in the tree. A folder is searched
  /// from its top, for a small part of the `elapsed` time that its trial has run.
  std::vector<Overwrite> check(const Tree& tree, Seconds elapsed);

 private:
  std::vector<const Item*> links_;
  std::set<const Item*> searched_;
  bool shows_access_;
};

}  // namespace winnow::project
