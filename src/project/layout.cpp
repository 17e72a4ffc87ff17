#include "project/layout.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "os/folder.h"
#include "project/file_kinds.h"

namespace winnow::project {
namespace {

namespace fs = std::filesystem;
using Kind = Item::Kind;
using Type = os::EntryStatus::Type;

bool precedes(std::string_view one, std::string_view other) {
  const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return std::ranges::lexicographical_compare(one, other, {}, rank, rank);
}

void add_links(const std::string& path, const std::string& real, std::vector<Item>& items) {
  for (const os::FolderEntry& entry : os::read_folder(real)) {
    const std::string target = below(real, entry.name);
    const auto status = os::followed_status(target);
    if (!status || is_generated(entry.name)) continue;
    const bool is_folder = entry.type == Type::kFolder;
    items.push_back({below(path, entry.name), is_folder ? Kind::kFolder : Kind::kGuardedLink,
                     status->permissions, status->size, status->modified_ns, target});
    if (is_folder) add_links(below(path, entry.name), target, items);
  }
}

void expand_link(Layout& layout, const std::string& path) {
  const auto link = std::ranges::find_if(layout.items, [&](const Item& item) {
    return item.kind == Kind::kGuardedLink && is_within(path, item.path);
  });
  if (link == layout.items.end() || !os::is_real_folder(link->target + "/.")) return;
  link->kind = Kind::kFolder;
  std::vector<Item> links;
  add_links(link->path, link->target, links);
  layout.items.insert(layout.items.end(), links.begin(), links.end());
  sort_items(layout);
}

// A folder that a trial made goes too, unless it holds something older.
void leave_out(Layout& layout, const std::string& path, std::int64_t since_ns) {
  std::vector<Item> kept;
  for (Item& item : std::ranges::reverse_view(layout.items)) {
    const bool holds_more = !kept.empty() && is_within(kept.back().path, item.path);
    const bool is_newer = is_within(item.path, path) && item.modified_ns > since_ns &&
                          !(item.kind == Kind::kFolder && (holds_more || item.path == path));
    if (!is_newer || item.kind == Kind::kSharedLink) kept.push_back(std::move(item));
  }
  std::ranges::reverse(kept);
  layout.items = std::move(kept);
}

}  // namespace

std::string below(std::string_view folder, std::string_view name) {
  const bool needs_slash = !folder.empty() && !name.empty() && !folder.ends_with('/');
  return std::string(folder).append(needs_slash ? "/" : "").append(name);
}

std::string folder_of(std::string_view path) {
  return fs::path(path).parent_path();
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || folder.empty() ||
                                      folder.ends_with('/') || path[folder.size()] == '/');
}

std::string within(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return std::string(path.substr(path.starts_with('/') ? 1 : 0));
}

void sort_items(Layout& layout) {
  std::ranges::sort(layout.items, precedes, &Item::path);
}

const Item* find_item(const Layout& layout, std::string_view path) {
  const auto item = std::ranges::lower_bound(layout.items, path, precedes, &Item::path);
  return item != layout.items.end() && item->path == path ? &*item : nullptr;
}

std::string from_start(const Layout& layout, std::string_view path) {
  if (is_within(path, layout.start)) return within(path, layout.start);
  return (fs::path("/") / path).lexically_relative(fs::path("/") / layout.start);
}

std::string from_top(const Layout& layout, std::string_view path) {
  return (fs::path(layout.start) / path).lexically_normal();
}

Layout without_overwritten(Layout layout, std::span<const Overwrite> overwrites) {
  for (const Overwrite& overwrite : overwrites) {
    if (overwrite.is_too_large || overwrite.is_averted()) continue;
    const std::string path = from_top(layout, overwrite.path);
    expand_link(layout, path);
    leave_out(layout, path, overwrite.since_ns);
  }
  return layout;
}

}  // namespace winnow::project
