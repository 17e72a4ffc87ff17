#include "project/write_guard.h"

#include <algorithm>
#include <deque>

#include "os/folder.h"
#include "os/host.h"
#include "project/file_kinds.h"

namespace winnow::project {
namespace {

using Type = os::EntryStatus::Type;

constexpr Seconds kFirstSearch = 0.1;
constexpr Seconds kLongestSearch = 2;
constexpr double kShareOfTime = 0.02;

// A file from an archive may have a time in the future, and a new hard link changes no content.
bool is_newer(const std::optional<os::EntryStatus>& status, std::int64_t since_ns) {
  return status && std::min(status->modified_ns, status->changed_ns) > since_ns;
}

// A folder also changes when Python adds its bytecode, which does no harm.
bool has_new_entries(const std::string& folder, std::int64_t since_ns) {
  return is_newer(os::followed_status(folder), since_ns) &&
         !is_newer(os::entry_status(below(folder, kBytecodeFolder)), since_ns);
}

bool has_changed_folder(const Item& link, Seconds until) {
  if (has_new_entries(link.target, link.modified_ns)) return true;
  bool has_changed = false;
  std::deque<std::string> folders{link.target};
  for (; !folders.empty() && !has_changed && os::now() < until; folders.pop_front()) {
    os::for_each_entry(folders.front(), [&](const os::FolderEntry& entry) {
      const std::string path = below(folders.front(), entry.name);
      if (entry.type != Type::kFolder) {
        has_changed = is_newer(os::entry_status(path), link.modified_ns);
      } else if (entry.name != kBytecodeFolder) {
        has_changed = has_new_entries(folders.emplace_back(path), link.modified_ns);
      }
      return !has_changed && os::now() < until;
    });
  }
  return has_changed;
}

std::int64_t count_entries(const std::string& folder, std::int64_t most) {
  std::int64_t count = 0;
  os::for_each_entry(folder, [&](const os::FolderEntry& entry) {
    ++count;
    if (entry.type == Type::kFolder)
      count += count_entries(below(folder, entry.name), most - count);
    return count <= most;
  });
  return count;
}

}  // namespace

bool is_too_large_to_expand(const std::string& folder) {
  return count_entries(folder, kMostExpanded) > kMostExpanded;
}

WriteGuard::WriteGuard(const Layout& layout, bool shows_access) : shows_access_(shows_access) {
  for (const Item& item : layout.items) {
    if (item.kind == Item::Kind::kGuardedLink) links_.push_back(&item);
  }
}

std::vector<Overwrite> WriteGuard::check(const Tree& tree, Seconds elapsed) {
  // In a trial this short, a search would cost more than the trial did.
  constexpr Seconds kShortestSearched = 0.05;
  std::vector<Overwrite> found;
  for (const Item* link : links_) {
    if (shows_access_ && !tree.was_followed(*link)) continue;
    const auto status = os::followed_status(link->target);
    if (!status) continue;
    Overwrite overwrite{from_start(tree.layout(), link->path), link->modified_ns};
    if (status->type == Type::kFolder) {
      const Seconds least = searched_.insert(link).second ? kFirstSearch : 0;
      const Seconds share = elapsed < kShortestSearched ? 0 : elapsed * kShareOfTime;
      if (!has_changed_folder(*link, os::now() + std::clamp(share, least, kLongestSearch)))
        continue;
      overwrite.is_too_large = is_too_large_to_expand(link->target);
    } else {
      if (status->size == link->size && status->modified_ns == link->modified_ns) continue;
      overwrite.since_ns = 0;
    }
    found.push_back(std::move(overwrite));
  }
  return found;
}

}  // namespace winnow::project
