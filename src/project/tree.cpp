#include "project/tree.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/folder.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/snapshot.h"

namespace winnow::project {
namespace {

using Compare = Tree::Compare;
using Kind = Item::Kind;
using Type = os::EntryStatus::Type;

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kLongAgo = 1'000'000'000 * kSecond;

// A copy keeps its own time, for `make`. Every file system can hold an even second.
std::int64_t time_of(const Item& item) {
  if (item.kind != Kind::kCopy) return kLongAgo;
  return std::max(item.modified_ns / (2 * kSecond) * 2 * kSecond - (2 * kSecond), kLongAgo);
}

// Some file systems keep no times, and a scan then compares contents.
void make_old(const std::string& path, std::int64_t modified_ns = kLongAgo) {
  std::ignore = os::set_times(path, kLongAgo, modified_ns);
}

class Scanner {
 public:
  Scanner(const Tree& tree, Compare compare)
      : tree_(tree),
        compare_(compare),
        built_at_ns_(os::entry_status(Tree::layout_file(tree.folder()))
                         .value_or(os::EntryStatus())
                         .changed_ns) {}

  Changes run() {
    const std::vector<Item>& items = tree_.layout().items;
    enter("", os::entry_status(tree_.path_of("")).value_or(os::EntryStatus()));
    for (auto item = items.begin(); item != items.end();) {
      while (!is_within(item->path, folders_.back().path)) folders_.pop_back();
      const std::string& path = item->path;
      const bool is_as_built = check(*item++);
      while (!is_as_built && item != items.end() && is_within(item->path, path)) ++item;
    }
    return std::move(changes_);
  }

 private:
  struct OpenFolder {
    std::string_view path;
    os::Fd fd;  // Looking up a name from here takes half as long as a whole path.
    bool has_changed = false;
  };

  void enter(std::string_view path, const os::EntryStatus& status) {
    const bool has_changed = status.modified_ns != kLongAgo || compare_ != Compare::kByTime;
    folders_.push_back({path, os::open_to_read(tree_.path_of(path)), has_changed});
    if (!has_changed) return;
    changes_.changed_folders.emplace_back(path);
    for (const os::FolderEntry& entry : os::read_folder(tree_.path_of(path))) {
      std::string child = below(path, entry.name);
      if (entry.name != kBytecodeFolder && find_item(tree_.layout(), child) == nullptr)
        changes_.written.push_back(std::move(child));
    }
  }

  bool check(const Item& item) {
    const bool is_plain_link = item.kind == Kind::kSharedLink || item.kind == Kind::kOwnLink;
    if (is_plain_link && !folders_.back().has_changed) return true;
    const auto status =
        os::entry_status(folders_.back().fd, within(item.path, folders_.back().path));
    if (!status || !is_unchanged(item, *status)) {
      (status ? changes_.written : changes_.removed).push_back(item.path);
      return false;
    }
    if (item.kind == Kind::kFolder) {
      enter(item.path, *status);
      if (!item.digest.empty() && !folders_.back().has_changed && status->accessed_ns != kLongAgo)
        changes_.accessed.push_back(&item);
    } else if (!is_plain_link && (status->accessed_ns != kLongAgo ||
                                  (item.kind != Kind::kCopy && status->type == Type::kFile))) {
      changes_.accessed.push_back(&item);
    }
    return true;
  }

  [[nodiscard]] bool is_unchanged(const Item& item, const os::EntryStatus& status) const {
    if (item.kind == Kind::kFolder) return status.type == Type::kFolder;
    if (item.kind == Kind::kCopy) return is_same_file(item, status);
    // A guarded link may have been replaced by a copy that no one has written to.
    if (status.type == Type::kFile) {
      return item.kind == Kind::kGuardedLink && status.size == item.size &&
             status.modified_ns == item.modified_ns;
    }
    return status.type == Type::kLink && (status.modified_ns == kLongAgo ||
                                          os::read_link(tree_.path_of(item.path)) == item.target);
  }

  [[nodiscard]] bool is_same_file(const Item& item, const os::EntryStatus& status) const {
    if (status.type != Type::kFile || status.size != item.size) return false;
    const bool has_its_time = status.modified_ns == time_of(item);
    // A trial that writes the same content again has still made that file.
    if (!has_its_time && compare_ != Compare::kByContent && status.changed_ns > built_at_ns_)
      return false;
    if (has_its_time && compare_ == Compare::kByTime && status.changed_ns <= built_at_ns_)
      return true;
    return digest_of_file(tree_.path_of(item.path)) == item.digest;
  }

  const Tree& tree_;
  Compare compare_;
  std::int64_t built_at_ns_;
  std::vector<OpenFolder> folders_;
  Changes changes_;
};

}  // namespace

std::string Tree::path_of(std::string_view path) const {
  return below(folder_ + "/top", path);
}

void Tree::place(const Item& item, const ContentOf& content_of) const {
  const std::string path = path_of(item.path);
  bool is_placed = false;
  if (item.kind == Kind::kFolder) {
    is_placed = os::make_new_folder(path, item.permissions);
  } else if (item.kind == Kind::kCopy) {
    const std::string content = content_of(item);
    const os::Fd file = os::create_private_file(path);
    is_placed = file && os::write_all(file.get(), content);
    if (is_placed) std::ignore = os::set_mode_and_time(file, item.permissions, time_of(item));
  } else {
    is_placed = os::make_link(path, item.target);
  }
  if (!is_placed) os::throw_errno("cannot copy the project to " + quote(path));
  make_old(path, time_of(item));
}

void Tree::build(const ContentOf& content_of) const {
  os::make_folder(path_of(""));
  for (const Item& item : layout_.items) place(item, content_of);
  for (const Item& item : layout_.items) {
    if (item.kind == Kind::kFolder) make_old(path_of(item.path));
  }
  make_old(path_of(""));
  save_snapshot(layout_, "", layout_file(folder_));
}

bool Tree::rename_to(std::string folder) {
  if (!os::rename_file(folder_, folder)) return false;
  folder_ = std::move(folder);
  return true;
}

Changes Tree::scan(Compare compare) const {
  return Scanner(*this, compare).run();
}

void Tree::repair(const Changes& changes, const ContentOf& content_of) const {
  std::vector<std::string> folders = changes.changed_folders;
  bool has_placed = false;
  for (const auto* paths : {&changes.written, &changes.removed}) {
    for (const std::string& path : *paths) {
      const Item* first = find_item(layout_, path);
      if (first == nullptr) continue;
      has_placed = true;
      folders.push_back(folder_of(path));
      for (const Item& item : std::span(first, layout_.items.data() + layout_.items.size())) {
        if (!is_within(item.path, path)) break;
        place(item, content_of);
        if (item.kind == Kind::kFolder) folders.push_back(item.path);
      }
    }
  }
  for (const std::string& folder : folders) make_old(path_of(folder));
  for (const Item* item : changes.accessed) {
    const std::string path = path_of(item->path);
    if (item->kind == Kind::kGuardedLink && !os::read_link(path).empty()) make_old(path);
  }
  if (has_placed) make_old(layout_file(folder_));  // This moves the time of its last change.
}

bool Tree::shows_access() const {
  // A client of a network file system reads from its cache, and does not tell the server.
  if (os::is_on_network(folder_)) return false;
  const std::string link = folder_ + "/probe-" + os::unique_token();
  const std::string file = layout_file(folder_);
  if (!os::make_link(link, "layout")) return false;
  make_old(link);
  make_old(file);
  const auto has_moved = [](const std::string& path) {
    return os::entry_status(path).value_or(os::EntryStatus()).accessed_ns > kLongAgo;
  };
  return os::read_file(link, 1) && has_moved(link) && has_moved(file);
}

bool Tree::was_followed(const Item& link) const {
  const auto status = os::entry_status(path_of(link.path));
  return !status || status->accessed_ns != kLongAgo;
}

}  // namespace winnow::project
