// A snapshot is the project at one moment: a layout, and the content of the files that are copied.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"
#include "project/ignore_rules.h"
#include "project/layout.h"

namespace winnow::project {

struct SnapshotOptions {
  std::string folder;  // Trials start in this absolute folder.
  /// These are used in place. They are absolute, or start at the folder.
  std::vector<std::string> shared{};
  std::set<std::string> omitted{};  // Trials do not see these absolute paths.
  std::string root{};               // If this is set, it is the project, and git is not asked.
  bool shares_folders = false;      // Only the files right in the folder are private.
};

struct Snapshot {
  IgnoreRules rules;
  Layout layout{};
  std::string contents{};

  [[nodiscard]] std::string_view content_of(const Item& item) const;
  /// Adds the content, and gives the item its size, digest and offset.
  void set_content(Item& item, std::string_view content);
};

/// Makes the shared folders that are missing. A name with a suffix is taken for a file, which the
/// first trial to write it makes. Throws SystemError.
void make_shared_folders(const SnapshotOptions& options);
/// Throws TooLarge, from survey.h.
Snapshot take_snapshot(const SnapshotOptions& options);

/// Writes a file that only this user can read. Throws SystemError.
void save_snapshot(const Layout& layout, std::string_view contents, const std::string& path);

/// Reads what `save_snapshot` wrote. It keeps the contents on disk.
class SavedSnapshot {
 public:
  /// Throws SystemError.
  explicit SavedSnapshot(const std::string& path);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// Throws SystemError.
  [[nodiscard]] std::string content_of(const Item& item) const;

 private:
  os::Fd file_;
  Layout layout_;
  Bytes contents_at_ = 0;
};

}  // namespace winnow::project
