#include "agent/import_folder.h"

#include <fmt/core.h>

#include <tuple>

#include "agent/private_folder.h"
#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/folder.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/trial_start.h"

namespace winnow::agent {
namespace {

using project::below;
using project::Item;

constexpr std::size_t kMostMade = 200;  // Past this, a folder that the import made is linked whole.

project::Tree build_tree(const project::Layout& layout, const protocol::Trees& trees) {
  const project::SavedSnapshot snapshot(trees.snapshot);
  project::Tree tree(layout, below(trees.folder, "import-" + os::unique_token()));
  tree.build([&](const Item& item) { return snapshot.content_of(item); });
  return tree;
}

}  // namespace

ImportFolder::ImportFolder(const protocol::Trees& trees, std::span<const Overwrite> overwrites)
    : layout_(project::without_overwritten(project::SavedSnapshot(trees.snapshot).layout(),
                                           overwrites)),
      tree_(build_tree(layout_, trees)),
      reads_(tree_),
      guard_(layout_, reads_.shows_access()) {}

ImportFolder::~ImportFolder() {
  os::remove_tree(tree_.folder());
}

void ImportFolder::place(protocol::Function& function) const {
  function.folder = tree_.start();
  project::add_tree_variables(tree_, function.variables);
}

void ImportFolder::on_imported() {
  for (const std::string& path : tree_.scan().written) add_made(path);
  for (const Item& item : layout_.items) {
    // A module that a trial imports later must not change its folder by adding bytecode.
    if (item.path.ends_with(".py")) {
      std::ignore = os::make_new_folder(
          tree_.path_of(below(project::folder_of(item.path), project::kBytecodeFolder)), 0777);
    }
    const bool is_data = item.kind == Item::Kind::kCopy && !project::is_program_file(item.path);
    if (item.kind == Item::Kind::kFolder || is_data) stamps_.try_emplace(item.path);
  }
  for (auto& [path, stamp] : stamps_) {
    // A change within the same tick of the clock would otherwise leave a folder's time as it is.
    if (os::is_real_folder(tree_.path_of(path)))
      std::ignore = os::set_times(tree_.path_of(path), 0, 0);
    stamp = stamp_of(path);
  }
}

void ImportFolder::add_made(const std::string& path) {
  stamps_.try_emplace(path);
  const std::string real = tree_.path_of(path);
  const bool is_folder = os::is_real_folder(real);
  const auto entries =
      is_folder ? os::read_folder(real, kMostMade) : std::vector<os::FolderEntry>();
  if (!is_folder || (!entries.empty() && made_.size() + entries.size() >= kMostMade)) {
    made_.push_back({path, protocol::Entry::Kind::kLink});
    return;
  }
  made_.push_back({path, protocol::Entry::Kind::kFolder});
  for (const os::FolderEntry& entry : entries) add_made(below(path, entry.name));
}

std::string ImportFolder::stamp_of(const std::string& path) const {
  const auto status = os::entry_status(tree_.path_of(path));
  return status ? fmt::format("{} {}", status->size, status->modified_ns) : "";
}

void ImportFolder::describe(protocol::Trees& trees) const {
  trees.import_tree = tree_.folder();
  trees.made_by_import = made_;
}

bool ImportFolder::check(Seconds elapsed) {
  if (overwrites_.empty()) overwrites_ = guard_.check(tree_, elapsed);
  for (auto entry = stamps_.rbegin(); changed_.empty() && entry != stamps_.rend(); ++entry) {
    if (stamp_of(entry->first) == entry->second) continue;
    changed_ = project::from_start(layout_, entry->first);
    if (changed_.empty()) changed_ = ".";
  }
  return !changed_.empty() || !overwrites_.empty();
}

// Among trials that take milliseconds, a large project is scanned only now and then.
void ImportFolder::add_to(protocol::Ended& ended) {
  constexpr Seconds kCheapScan = 0.001;
  constexpr Seconds kShortTrial = 0.1;
  ended.tail = project::with_original_paths(tree_, ended.tail);
  const Seconds now = os::now();
  if (now >= scan_at_ || ended.duration >= kShortTrial) {
    std::ranges::move(reads_.take(tree_.scan()), std::back_inserter(ended.reads));
    const Seconds took = os::now() - now;
    scan_at_ = took < kCheapScan ? 0 : now + (20 * took);
  }
  if (!check(ended.duration)) return;
  ended.overwrites.insert(ended.overwrites.end(), overwrites_.begin(), overwrites_.end());
  ended.why_void = overwrites_.empty() ? "shared " + quote(changed_) + " with other forks"
                                       : describe_overwrite(overwrites_[0]);
}

}  // namespace winnow::agent
