#include "project/work_folder.h"

#include "base/number.h"
#include "model/records.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/layout.h"
#include "project/written_files.h"

namespace winnow::project {
namespace {

constexpr const char* kIgnoreFile = ".gitignore";

// The trees lie beside the directory if this file is there. It outlasts the run, so that each
// attempt of a trial has the same path: Lightning, for one, forgets its best score if that changes.
std::string token_file(const std::string& directory) {
  return directory + "/trials.token";
}

}  // namespace

std::string trees_folder(const std::string& directory) {
  const auto token = os::read_file(token_file(directory));
  if (!token) return work_folder(directory) + "/trees";
  const std::string parent = folder_of(directory);
  return below(parent, std::string(kTreesPrefix) +
                           digest_of(within(directory, parent) + "/" + *token).substr(0, 12));
}

std::string make_trees_folder(const std::string& directory) {
  os::make_folder(work_folder(directory));
  if (std::string trees = trees_folder(directory); os::exists(trees)) return trees;
  if (!os::exists(token_file(directory))) os::write_file(token_file(directory), os::unique_token());
  std::string trees = trees_folder(directory);
  const std::string draft = below(work_folder(directory), kIgnoreFile);
  os::write_file(draft, "*\n");
  const auto permissions = os::followed_status(directory).value_or(os::EntryStatus()).permissions;
  if (os::make_new_folder(trees, permissions) && os::rename_file(draft, below(trees, kIgnoreFile)))
    return trees;
  os::remove_folder(trees);
  os::remove_file(token_file(directory));
  trees = trees_folder(directory);
  os::make_folder(trees);
  return trees;
}

void remove_idle_trees(const std::string& trees) {
  bool has_trials = false;
  for (const std::string& name : os::list_folder(trees)) {
    if (parse_integer(name)) {
      has_trials = true;
    } else if (name != kIgnoreFile) {
      os::remove_tree(below(trees, name));
    }
  }
  if (!has_trials) os::remove_tree(trees);
}

void clear_work_folder(const std::string& directory, bool trials_may_be_alive) {
  const std::string trees = trees_folder(directory);
  for (const std::string& name : os::list_folder(trees)) {
    if (const auto trial = parse_integer(name); trial && !trials_may_be_alive)
      recover_files(below(trees, name), below(directory, trial_folder({*trial})));
  }
  remove_idle_trees(trees);
  for (const std::string& name : os::list_folder(work_folder(directory))) {
    const std::string path = below(work_folder(directory), name);
    if (path != trees) os::remove_tree(path);
  }
  os::remove_folder(work_folder(directory));
}

}  // namespace winnow::project
