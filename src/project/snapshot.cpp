#include "project/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/folder.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/survey.h"
#include "protocol/codec.h"

namespace winnow::project {
namespace {

using Kind = Item::Kind;
using Type = os::EntryStatus::Type;

constexpr Bytes kMostCode = 256 * kMiB;
// Other files are copied within these three limits, the smallest first, and otherwise linked.
constexpr Bytes kLargestOther = kMiB;
constexpr Bytes kMostOtherInFolder = 4 * kMiB;
constexpr Bytes kMostOther = 64 * kMiB;
// Small folders beside each other with more entries than this in all are parts of a data set.
constexpr std::int64_t kMostInSiblings = 5'000;
constexpr int kLevelsAbove = 4;
constexpr std::size_t kMostFurtherAbove = 2'000;
constexpr std::size_t kVersionDigits = 12;

// Returns how many entries a folder without code may have in this one, and not be linked whole.
// Python does not enter a linked folder when it lists recursively. So the parts of a data set are
// all linked or none, and a program never finds only some of them.
std::int64_t most_in_unlinked(const Found& folder, bool leads_to_start) {
  constexpr std::int64_t kMostInTinyFolder = 10;
  std::int64_t in_small = 0;
  bool has_large = false;
  for (const Found& child : folder.children) {
    has_large = has_large || child.is_large();
    if (!child.has_code && !child.is_large()) in_small += child.entries;
  }
  if (leads_to_start) return in_small > kMostInSiblings ? kMostInTinyFolder : kMostInSmallFolder;
  return has_large || in_small > kMostInSiblings ? 0 : kMostInSmallFolder;
}

// No program reaches the system or a user's settings by "..", and no tool that follows the links of
// a tree should either.
bool is_unrelated(const std::string& folder, const std::string& name) {
  if (folder == "/" && !is_generated(name)) {
    return is_among(name, {"bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "libx32", "proc",
                           "run", "sbin", "sys", "usr", "var"});
  }
  return is_generated(name) || (name.starts_with('.') && !is_among(name, {".venv", ".env"}) &&
                                folder == os::absolute(os::variable("HOME").value_or("/")));
}

class Builder {
 public:
  Builder(Snapshot& snapshot, const SurveyPaths& paths)
      : snapshot_(snapshot), layout_(snapshot.layout), paths_(paths) {}

  void build(const Found& root) {
    add_folders_above();
    Bytes room = kMostOtherInFolder;
    add_content(layout_.project, root, room);
    sort_items(layout_);
    add_missing_shared_files();
    digest_data_folders();
    std::string source;
    for (const Item& item : layout_.items) {
      if (!item.is_source) continue;
      source += fmt::format("{}{}{}{}{}\n", from_start(layout_, item.path), '\0', item.digest,
                            item.target, (item.permissions & 0100) != 0);
    }
    layout_.version = digest_of(source).substr(0, kVersionDigits);
  }

 private:
  [[nodiscard]] std::string real(const std::string& path) const { return below(layout_.top, path); }

  // Interpreters list the folders that have code, where a new file says nothing.
  void digest_data_folders() {
    struct Listing {
      std::string names;
      bool has_code = false;
    };
    std::map<std::string, Listing> listings;
    for (Item& item : std::ranges::reverse_view(layout_.items)) {
      bool has_code = is_code_file(item.path) || item.path == layout_.start;
      if (item.kind == Kind::kFolder) {
        const Listing& own = listings[item.path];
        has_code = has_code || own.has_code;
        if (!has_code) item.digest = digest_of(own.names);
      }
      const std::string folder = folder_of(item.path);
      Listing& above = listings[folder];
      above.names.append(within(item.path, folder)).push_back('\0');
      above.has_code = above.has_code || has_code;
    }
  }

  // The top holds only the folder that leads to the project, unless it is "/".
  void add_folders_above() {
    std::vector<std::string> neighbours;
    const std::string& root = snapshot_.rules.root();
    std::string highest = root;
    for (int level = 0; level < kLevelsAbove && highest != "/"; ++level) {
      const std::string above = folder_of(highest);
      const std::size_t room =
          level == 0 ? kMostItems
                     : kMostFurtherAbove - std::min(kMostFurtherAbove, neighbours.size());
      const std::vector<os::FolderEntry> entries = os::read_folder(above, room + 1);
      if (entries.size() > room) break;
      for (const os::FolderEntry& entry : entries) {
        std::string path = below(above, entry.name);
        if (path != highest && !paths_.omitted.contains(path) && !is_unrelated(above, entry.name))
          neighbours.push_back(std::move(path));
      }
      highest = above;
    }
    layout_.top = folder_of(highest);
    layout_.project = within(root, layout_.top);
    layout_.start = within(paths_.start, layout_.top);
    for (std::string path = layout_.project; !path.empty(); path = folder_of(path))
      layout_.items.push_back({path, Kind::kFolder, 0755});
    for (std::string& target : neighbours) {
      layout_.items.push_back(
          {.path = within(target, layout_.top), .kind = Kind::kSharedLink, .target = target});
    }
    most_items_ = layout_.items.size() + kMostItems;
  }

  void add_missing_shared_files() {
    for (const std::string& target : paths_.shared) {
      if (!is_within(target, layout_.top)) continue;
      const std::string path = within(target, layout_.top);
      const Item* folder = find_item(layout_, folder_of(path));
      if (folder == nullptr || folder->kind != Kind::kFolder || find_item(layout_, path) != nullptr)
        continue;
      layout_.items.push_back({.path = path, .kind = Kind::kSharedLink, .target = target});
      sort_items(layout_);
    }
  }

  void add_content(const std::string& path, const Found& folder, Bytes& room) {
    const std::int64_t most = most_in_unlinked(folder, is_within(layout_.start, path));
    std::vector<Item> files;
    for (const Found& child : folder.children) {
      Item item{.path = below(path, child.name), .kind = Kind::kSharedLink};
      item.target = real(item.path);
      const auto status = os::followed_status(item.target);
      if (!child.link.empty()) {
        layout_.items.push_back({.path = item.path,
                                 .kind = Kind::kOwnLink,
                                 .target = child.link,
                                 .is_source = !child.is_ignored});
      } else if (child.is_shared) {
        layout_.items.push_back(std::move(item));
      } else if (status) {
        item = {item.path,    Kind::kGuardedLink,  status->permissions,
                status->size, status->modified_ns, item.target};
        item.is_source = !child.is_ignored && child.type == Type::kFile;
        if (child.type == Type::kFile) {
          files.push_back(std::move(item));
        } else {
          add_folder(std::move(item), child, most, room);
        }
      }
    }
    std::ranges::stable_sort(files, {}, &Item::size);
    for (Item& file : files) add_file(std::move(file), room);
    if (layout_.items.size() > most_items_)
      throw TooLarge("over " + format_count(kMostItems) + " files and folders among its code");
  }

  void add_folder(Item item, const Found& folder, std::int64_t most, Bytes& room) {
    if (!folder.has_code && (folder.entries > most || os::is_unreadable_folder(item.target))) {
      item.modified_ns = std::max(item.modified_ns, taken_at_ns_);
      layout_.items.push_back(std::move(item));
      return;
    }
    item.kind = Kind::kFolder;
    layout_.items.push_back(item);
    // The folders of one data set share their room.
    Bytes own_room = kMostOtherInFolder;
    const bool is_part = !folder.has_code && in_data_;
    const bool was_in_data = std::exchange(in_data_, !folder.has_code);
    add_content(item.path, folder, is_part ? room : own_room);
    in_data_ = was_in_data;
  }

  void add_file(Item item, Bytes& room) {
    const bool is_code = is_code_file(item.path) && item.size <= kLargestCode &&
                         (item.is_source || item.size <= kLargestOther);
    const bool fits = item.size <= std::min({kLargestOther, room, kMostOther - other_});
    if (is_code) code_ += item.size;
    if (code_ > kMostCode) throw TooLarge("over " + format_size(kMostCode) + " of code");
    const auto content = is_code || fits ? os::read_file(item.target, kLargestCode) : std::nullopt;
    item.is_source = item.is_source && content;
    if (content) {
      item.kind = Kind::kCopy;
      item.target.clear();
      snapshot_.set_content(item, *content);
      room -= is_code ? 0 : item.size;
      other_ += is_code ? 0 : item.size;
    }
    layout_.items.push_back(std::move(item));
  }

  Snapshot& snapshot_;
  Layout& layout_;
  const SurveyPaths& paths_;
  std::int64_t taken_at_ns_ = os::clock_ns();
  std::size_t most_items_ = 0;
  Bytes code_ = 0;
  Bytes other_ = 0;
  bool in_data_ = false;
};

Snapshot snapshot_of(IgnoreRules rules, const SnapshotOptions& options) {
  SurveyPaths paths{options.folder, {}, options.omitted, options.shares_folders};
  for (const std::string& path : options.shared)
    paths.shared.insert(
        std::filesystem::path(os::resolve(options.folder, path)).lexically_normal());
  Snapshot snapshot{std::move(rules)};
  Builder builder(snapshot, paths);
  builder.build(survey(snapshot.rules, paths));
  return snapshot;
}

}  // namespace

std::string_view Snapshot::content_of(const Item& item) const {
  return std::string_view(contents).substr(static_cast<std::size_t>(item.offset),
                                           static_cast<std::size_t>(item.size));
}

void Snapshot::set_content(Item& item, std::string_view content) {
  item.offset = std::ssize(contents);
  item.size = std::ssize(content);
  item.digest = digest_of(content);
  contents += content;
}

void make_shared_folders(const SnapshotOptions& options) {
  for (const std::string& shared : options.shared) {
    const std::filesystem::path path = os::resolve(options.folder, shared);
    if (!os::entry_status(path)) os::make_folder(path.has_extension() ? path.parent_path() : path);
  }
}

Snapshot take_snapshot(const SnapshotOptions& options) {
  if (!options.root.empty()) return snapshot_of(IgnoreRules(options.root), options);
  IgnoreRules repository(options.folder, true);
  const bool is_above = repository.root() != options.folder;
  try {
    return snapshot_of(std::move(repository), options);
  } catch (const TooLarge&) {
    if (!is_above) throw;
    return snapshot_of(IgnoreRules(options.folder, false), options);
  }
}

void save_snapshot(const Layout& layout, std::string_view contents, const std::string& path) {
  std::string frame;
  protocol::encode(layout, frame);
  const os::Fd file = os::create_private_file(path);
  if (!file || !os::write_all(file.get(), frame) || !os::write_all(file.get(), contents))
    os::throw_errno("cannot write " + quote(path));
}

SavedSnapshot::SavedSnapshot(const std::string& path) : file_(os::open_to_read(path)) {
  if (!file_) os::throw_errno("cannot read " + quote(path));
  protocol::Decoder<Layout> decoder;
  for (Bytes offset = 0;;) {
    const std::string piece = os::read_at(file_, offset, 256 * kKiB);
    if (piece.empty()) throw SystemError(quote(path) + " is cut short");
    offset += std::ssize(piece);
    decoder.feed(piece);
    if (auto layout = decoder.next()) {
      layout_ = std::move(*layout);
      contents_at_ = offset - std::ssize(decoder.unread());
      return;
    }
  }
}

std::string SavedSnapshot::content_of(const Item& item) const {
  std::string content = os::read_at(file_, contents_at_ + item.offset, item.size);
  if (std::ssize(content) != item.size) throw SystemError("the project's snapshot is cut short");
  return content;
}

}  // namespace winnow::project
