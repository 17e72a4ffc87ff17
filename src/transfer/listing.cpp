#include "transfer/listing.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "os/entries.h"
#include "os/files.h"

namespace winnow::transfer {
namespace {

using protocol::Entry;

void add_content(const std::string& folder, const std::string& prefix,
                 const std::function<bool(const Entry&)>& skip, Listing& listing,
                 std::string& problem) {
  if (const std::string path = os::resolve(folder, prefix); os::is_unreadable_folder(path)) {
    problem = "cannot read the folder " + quote(prefix.empty() ? "." : prefix);
  }
  for (const std::string& name : os::list_folder(os::resolve(folder, prefix))) {
    const auto entry = describe(folder, prefix + name);
    if (!entry || (skip && skip(*entry))) continue;
    listing.push_back(*entry);
    if (entry->kind == Entry::Kind::kFolder)
      add_content(folder, entry->path + "/", skip, listing, problem);
  }
}

std::map<std::string_view, const Entry*> by_path(const Listing& listing) {
  std::map<std::string_view, const Entry*> entries;
  for (const Entry& entry : listing) entries.emplace(entry.path, &entry);
  return entries;
}

}  // namespace

std::optional<Entry> describe(const std::string& folder, const std::string& path) {
  using Type = os::EntryStatus::Type;
  const std::filesystem::path full = folder + "/" + path;
  const os::EntryStatus status = os::entry_status(full).value_or(os::EntryStatus());
  if (status.type == Type::kOther) return std::nullopt;
  if (status.type == Type::kFolder) return Entry{path, Entry::Kind::kFolder, status.permissions};
  if (status.type == Type::kFile) {
    return Entry{path, Entry::Kind::kFile, status.permissions, status.size, status.modified_ns};
  }
  std::string target = os::read_link(full);
  if ((target + "/").starts_with(folder + "/")) {
    target = std::filesystem::path(target).lexically_relative(full.parent_path());
  }
  return Entry{.path = path, .kind = Entry::Kind::kLink, .target = std::move(target)};
}

Listing list(const std::string& folder, std::string& problem,
             const std::function<bool(const Entry&)>& skip) {
  Listing listing;
  add_content(folder, "", skip, listing, problem);
  return listing;
}

Listing select(const Listing& all, std::span<const std::int64_t> positions) {
  Listing chosen;
  std::vector<const Entry*> above;  // These folders hold the current entry, and are not chosen yet.
  for (std::size_t i = 0; i < all.size() && !positions.empty(); ++i) {
    while (!above.empty() && !all[i].path.starts_with(above.back()->path + "/")) above.pop_back();
    if (std::cmp_equal(positions[0], i)) {
      positions = positions.subspan(1);
      for (const Entry* folder : std::exchange(above, {})) chosen.push_back(*folder);
      chosen.push_back(all[i]);
    } else if (all[i].kind == Entry::Kind::kFolder) {
      above.push_back(&all[i]);
    }
  }
  return chosen;
}

Listing changes(const Listing& before, const Listing& after) {
  const auto old = by_path(before);
  const auto current = by_path(after);
  Listing changed;
  for (const Entry& entry : before) {
    if (!current.contains(entry.path)) changed.push_back({entry.path, Entry::Kind::kRemoved});
  }
  std::ranges::reverse(changed);  // A folder is removed after what it held.
  std::vector<std::int64_t> positions;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto same = old.find(after[i].path);
    if (same == old.end() || *same->second != after[i]) {
      positions.push_back(static_cast<std::int64_t>(i));
    }
  }
  for (Entry& entry : select(after, positions)) changed.push_back(std::move(entry));
  return changed;
}

}  // namespace winnow::transfer
