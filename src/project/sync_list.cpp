#include "project/sync_list.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/folder.h"
#include "project/file_kinds.h"

namespace winnow::project {
namespace {

using protocol::Entry;
using Parts = std::span<const std::string_view>;

constexpr std::int64_t kMostEntries = 200'000;

enum class Match : std::uint8_t { kNone, kBelow, kWhole };

// kBelow says that the path is a folder in which something could match.
Match match_parts(Parts pattern, Parts path) {
  if (pattern.empty()) return Match::kWhole;
  if (path.empty()) return Match::kBelow;
  if (pattern[0] == "**")
    return std::max(match_parts(pattern.subspan(1), path), match_parts(pattern, path.subspan(1)));
  if (::fnmatch(std::string(pattern[0]).c_str(), std::string(path[0]).c_str(), 0) != 0)
    return Match::kNone;
  return match_parts(pattern.subspan(1), path.subspan(1));
}

// A pattern without a slash matches at any depth, but does not lead into an ignored folder.
Match match(const std::vector<std::string>& patterns, const std::string& path) {
  Match best = Match::kNone;
  const std::vector<std::string_view> parts = split(path, '/');
  for (const std::string& pattern : patterns) {
    std::vector<std::string_view> wanted = split(pattern, '/');
    if (wanted.back().empty()) wanted.pop_back();
    const bool is_anchored = wanted.size() > 1;
    std::erase_if(wanted, [](std::string_view part) { return part.empty() || part == "."; });
    if (!is_anchored) wanted.insert(wanted.begin(), "**");
    const Match found = match_parts(wanted, parts);
    if (is_anchored || found == Match::kWhole) best = std::max(best, found);
  }
  return best;
}

class Lister {
 public:
  Lister(const Snapshot& snapshot, const SyncRules& rules)
      : snapshot_(snapshot),
        layout_(snapshot.layout),
        rules_(rules),
        base_(rules.from_start ? layout_.start : layout_.project),
        list_{below(layout_.top, base_), within(layout_.start, base_)} {}

  SyncList run() {
    list_.entries = transfer::list(list_.root, list_.problem,
                                   [this](const Entry& entry) { return !is_sent(entry); });
    for (Entry& entry : list_.entries) {
      const Item* item = find_item(layout_, below(base_, entry.path));
      if (item == nullptr || item->kind != Item::Kind::kCopy) continue;
      entry = {entry.path, Entry::Kind::kFile, item->permissions, item->size, item->modified_ns};
      list_.frozen.emplace(entry.path, snapshot_.content_of(*item));
    }
    return std::move(list_);
  }

 private:
  bool is_sent(const Entry& entry) {
    const std::string path = below(base_, entry.path);
    const std::string real = below(layout_.top, path);
    const std::string name = within(entry.path, folder_of(entry.path));
    const bool is_folder = entry.kind == Entry::Kind::kFolder;
    if (is_within(layout_.start, path)) return true;
    const std::string shown = from_start(layout_, path);
    if (is_generated(name) || rules_.omitted.contains(real) ||
        match(rules_.exclude, shown) == Match::kWhole || (is_folder && is_sweep_directory(real)))
      return false;
    const Match included = match(rules_.include, shown);
    const bool is_ignored = is_within(path, ignored_) && !ignored_.empty();
    if (is_ignored || is_always_shared(name) || (is_folder && is_shared_folder(real)) ||
        (snapshot_.rules.is_ignored(within(path, layout_.project), is_folder) &&
         !(is_folder && os::read_folder(real, 1).empty()))) {
      if (included == Match::kNone || (included == Match::kBelow && !is_folder)) {
        if (is_folder && !is_ignored && !name.starts_with('.')) list_.left_behind.push_back(shown);
        return false;
      }
      if (is_folder && !is_ignored) ignored_ = path;
    }
    if (++count_ > kMostEntries) {
      throw InputError("'sync' copies " + count_of(kMostEntries, "file") + " at most, and " +
                       quote(list_.root) + " has more; name the folders of data in 'exclude'");
    }
    return true;
  }

  const Snapshot& snapshot_;
  const Layout& layout_;
  const SyncRules& rules_;
  std::string base_;
  SyncList list_;
  std::string ignored_;  // This ignored folder was entered last, for what `include` names in it.
  std::int64_t count_ = 0;
};

}  // namespace

SyncList list_for_sync(const Snapshot& snapshot, const SyncRules& rules) {
  if (snapshot.rules.basis() == IgnoreRules::Basis::kUnusableGit) {
    throw InputError("'sync' must ask git which files it ignores, and that failed: " +
                     snapshot.rules.problem());
  }
  return Lister(snapshot, rules).run();
}

}  // namespace winnow::project
