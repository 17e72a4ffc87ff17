// A tree is a layout made real: folders, copies and links, in which one trial runs at a time.
//
// All that it puts there gets an old time, so a scan can tell what a trial has read and written
// without any state but the layout.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "project/layout.h"

namespace winnow::project {

/// Throws SystemError.
using ContentOf = std::function<std::string(const Item&)>;

/// Paths start at the layout's top.
struct Changes {
  std::vector<std::string> written;  // A new folder stands for all that it holds.
  std::vector<std::string> removed;
  std::vector<std::string> changed_folders;
  /// The time of access has moved for these copies and guarded links.
  std::vector<const Item*> accessed;
};

class Tree {
 public:
  enum class Compare : std::uint8_t {
    kByTime,
    kByTimeAndContent,  // Other hosts have written there, so times may be out of date.
    kByContent,         // The tree may have been copied without its times.
  };

  /// The layout must outlive this. The folder need not exist yet.
  Tree(const Layout& layout, std::string folder) : layout_(layout), folder_(std::move(folder)) {}

  /// A tree keeps its layout in this file, so that its trial's files can be found after a crash.
  static std::string layout_file(const std::string& folder) { return folder + "/layout"; }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string path_of(std::string_view path) const;
  [[nodiscard]] std::string start() const { return path_of(layout_.start); }

  /// Throws SystemError.
  void build(const ContentOf& content_of) const;
  /// On failure, errno says why.
  [[nodiscard]] bool rename_to(std::string folder);
  [[nodiscard]] Changes scan(Compare compare = Compare::kByTime) const;
  /// Puts the layout back, once what was written has been taken out. Throws SystemError.
  void repair(const Changes& changes, const ContentOf& content_of) const;

  /// Returns whether the file system shows which files and links have been used.
  [[nodiscard]] bool shows_access() const;
  /// Returns whether a guarded link has been followed since it was made or repaired.
  [[nodiscard]] bool was_followed(const Item& link) const;

 private:
  void place(const Item& item, const ContentOf& content_of) const;

  const Layout& layout_;
  std::string folder_;
};

}  // namespace winnow::project
