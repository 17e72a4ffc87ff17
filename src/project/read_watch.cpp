#include "project/read_watch.h"

#include <algorithm>

#include "project/file_kinds.h"

namespace winnow::project {

ReadWatch::ReadWatch(const Tree& tree) : layout_(tree.layout()) {
  if (tree.shows_access()) return;
  std::set<std::string> folders;
  for (const Item& item : layout_.items) {
    if (item.kind == Item::Kind::kCopy) folders.insert(folder_of(item.path));
  }
  opened_.emplace(tree.path_of(""), std::vector(folders.begin(), folders.end()));
}

std::vector<const Item*> ReadWatch::opened_items() {
  std::vector<const Item*> items;
  if (const auto paths = opened_ ? opened_->take() : std::nullopt) {
    for (const std::string& path : *paths) items.push_back(find_item(layout_, path));
  } else {
    for (const Item& item : layout_.items) items.push_back(&item);
  }
  std::erase_if(items, [](auto* item) { return !item || item->kind != Item::Kind::kCopy; });
  return items;
}

std::vector<FileRead> ReadWatch::take(const Changes& changes) {
  std::vector<const Item*> items = opened_ ? opened_items() : changes.accessed;
  // A file that a trial writes is its output, unless it is code, which it may have patched.
  for (const std::string& path : changes.written) {
    const Item* item = find_item(layout_, path);
    if (item == nullptr) continue;
    std::erase(items, item);
    if (item->kind == Item::Kind::kCopy && is_code_file(path)) items.push_back(item);
  }
  std::vector<FileRead> reads;
  for (const Item* item : items) {
    if (!reported_.insert(item).second) continue;
    std::string digest = item->digest.empty() ? digest_of_path(item->target) : item->digest;
    if (!digest.empty()) reads.push_back({from_start(layout_, item->path), std::move(digest)});
  }
  return reads;
}

void ReadWatch::skip() {
  if (opened_) opened_->take();
}

}  // namespace winnow::project
