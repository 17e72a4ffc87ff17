#include "agent/private_folder.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/trial_start.h"
#include "project/work_folder.h"
#include "project/written_files.h"

namespace winnow::agent {
namespace {

using project::below;
using project::Tree;

constexpr Seconds kFirstCheck = 1;
constexpr Seconds kLongestInterval = 30;
constexpr std::string_view kEndMark = "ended-";

std::string ready_mark(const protocol::Launch& launch) {
  return "ready-" + std::to_string(launch.worker.attempt.number);
}

std::string idle_prefix(const protocol::Trees& trees) {
  return "idle-" + trees.agent + "-";
}

std::string idle_prefix(const protocol::Trees& trees, const std::vector<Overwrite>& overwrites) {
  std::string all;
  for (const Overwrite& overwrite : overwrites)
    all += overwrite.path + '\0' + std::to_string(overwrite.since_ns);
  return idle_prefix(trees) + project::digest_of(all).substr(0, 8) + "-";
}

}  // namespace

PrivateFolder::PrivateFolder(const protocol::Trees& trees, std::vector<Overwrite> overwrites)
    : snapshot_(trees.snapshot),
      overwrites_(std::move(overwrites)),
      layout_(project::without_overwritten(snapshot_.layout(), overwrites_)),
      content_of_([this](const project::Item& item) { return snapshot_.content_of(item); }),
      leased_(LinkLeases::choose(layout_)),
      trees_folder_(trees.folder),
      idle_prefix_(idle_prefix(trees, overwrites_)) {}

// The folder is listed, since a network file system remembers that a name was missing.
bool PrivateFolder::is_ready_for(const protocol::Launch& launch, const protocol::Trees& trees) {
  const std::string folder = project::tree_of(trees, launch);
  return launch.builds_tree ||
         (std::ranges::count(os::list_folder(trees.folder), project::within(folder, trees.folder)) >
              0 &&
          std::ranges::count(os::list_folder(folder), ready_mark(launch)) > 0);
}

void PrivateFolder::remove_idle_trees(const protocol::Trees& trees) {
  for (const std::string& name : os::list_folder(trees.folder)) {
    if (name.starts_with(idle_prefix(trees))) os::remove_tree(below(trees.folder, name));
  }
}

Tree& PrivateFolder::tree() {
  if (!tree_) throw SystemError("it has no working folder");
  return *tree_;
}

bool PrivateFolder::has_tree() const {
  return tree_ && os::exists(Tree::layout_file(tree_->folder()));
}

// A tree is built under another name, so that one with a trial's name is always whole.
void PrivateFolder::take_tree(const std::string& folder) {
  if (tree_ && tree_->rename_to(folder)) return;
  reads_.reset();
  for (const std::string& name : os::list_folder(trees_folder_)) {
    if (!name.starts_with(idle_prefix_)) continue;
    if (tree_.emplace(layout_, below(trees_folder_, name)).rename_to(folder)) return;
  }
  tree_.reset();
  Tree built(layout_, below(trees_folder_, "new-" + os::unique_token()));
  try {
    built.build(content_of_);
    if (!built.rename_to(folder)) os::throw_errno("cannot make " + quote(folder));
  } catch (const SystemError&) {
    // A full disk stays so until the run ends, so that the driver sees why the trial failed.
    if (os::free_space(trees_folder_).value_or(kMiB) >= kMiB) os::remove_tree(built.folder());
    throw;
  }
  tree_.emplace(layout_, folder);
}

void PrivateFolder::enter(protocol::Launch& launch, const protocol::Trees& trees) {
  const std::string folder = project::tree_of(trees, launch);
  if (launch.builds_tree) {
    take_tree(folder);
  } else {
    tree_.emplace(layout_, folder);
    reads_.reset();
  }
  const Seconds now = os::now();
  Visit& visit = visit_.emplace(Visit{std::to_string(launch.worker.attempt.trial.value),
                                      launch.tree_sharers, now, now + kFirstCheck});
  visit.trials = os::open_to_read(project::folder_of(launch.folder));
  visit.from_import = trees.made_by_import;
  if (!reads_) {
    idle_name_ = idle_prefix_ + os::unique_token();
    guard_.emplace(layout_, reads_.emplace(tree()).shows_access());
  }
  if (!visit.trials) os::throw_errno("cannot open " + quote(project::folder_of(launch.folder)));
  if (launch.builds_tree)
    add_what_import_made(trees, project::restore_files(tree(), launch.folder));
  std::vector reached{tree()};
  if (!trees.import_tree.empty()) reached.emplace_back(layout_, trees.import_tree);
  visit.leases.emplace(leased_, std::move(reached), overwrites_, launch.tree_sharers == 1);
  if (launch.builds_tree && launch.tree_sharers > 1)
    os::write_file(below(folder, ready_mark(launch)), "");
  launch.workdir = tree().start();
  if (launch.function) launch.function->folder = launch.workdir;
  project::add_tree_variables(tree(), launch.variables);
  project::use_copied_code(tree(), launch.argv);
}

// A forked trial finds what its import made, as a process that had imported anew would.
void PrivateFolder::add_what_import_made(const protocol::Trees& trees,
                                         const std::set<std::string>& restored) {
  const Tree imported(layout_, trees.import_tree);
  for (const protocol::Entry& entry : trees.made_by_import) {
    const std::string path = tree().path_of(entry.path);
    if (entry.kind == protocol::Entry::Kind::kFolder) {
      os::make_folder(path);
      continue;
    }
    if (project::find_item(layout_, entry.path) != nullptr && !restored.contains(entry.path))
      os::remove_file(path);
    if (!os::make_link(path, imported.path_of(entry.path)) && !os::entry_status(path))
      os::throw_errno("cannot make " + quote(path));
  }
}

bool PrivateFolder::has_overwritten(Seconds now) {
  if (!visit_ || !guard_ || now < visit_->check_at) return false;
  const Seconds elapsed = now - visit_->started_at;
  const Seconds interval = std::min(elapsed, kLongestInterval);
  if (visit_->overwrites.empty()) visit_->overwrites = guard_->check(tree(), interval);
  visit_->check_at = visit_->overwrites.empty() ? os::now() + interval : kNever;
  return !visit_->overwrites.empty();
}

void PrivateFolder::on_lease_break(const std::vector<pid_t>& processes) {
  if (!visit_ || !visit_->leases || !visit_->overwrites.empty()) return;
  visit_->overwrites = visit_->leases->on_break(processes);
  if (!visit_->overwrites.empty()) visit_->check_at = 0;
}

bool PrivateFolder::is_last_to_leave(const Visit& visit, WorkerId worker) {
  if (visit.sharers == 1) return true;
  const std::string& folder = tree().folder();
  os::write_file(below(folder, std::string(kEndMark) + std::to_string(worker.rank)), "");
  const auto is_mark = [](const std::string& name) { return name.starts_with(kEndMark); };
  return std::ranges::count_if(os::list_folder(folder), is_mark) == visit.sharers &&
         os::create_new_file(below(folder, "collecting"));
}

project::Changes PrivateFolder::scan_without_import(const Visit& visit) {
  for (const protocol::Entry& entry : std::ranges::reverse_view(visit.from_import)) {
    const std::string path = tree().path_of(entry.path);
    if (entry.kind == protocol::Entry::Kind::kFolder) {
      os::remove_folder(path);
    } else if (os::read_link(path).starts_with(trees_folder_)) {
      os::remove_file(path);
    }
  }
  return tree().scan(visit.sharers == 1 ? Tree::Compare::kByTime
                                        : Tree::Compare::kByTimeAndContent);
}

void PrivateFolder::leave(protocol::Ended& ended) {
  if (!visit_ || !guard_ || !reads_) return;
  Visit visit = std::move(*visit_);
  visit_.reset();
  visit.leases.reset();
  ended.overwrites = visit.overwrites.empty() ? guard_->check(tree(), os::now() - visit.started_at)
                                              : visit.overwrites;
  if (!ended.overwrites.empty()) ended.why_void = describe_overwrite(ended.overwrites[0]);
  ended.detail = replace_all(ended.detail, os::shorten(tree().start()) + "/", "");
  ended.tail = project::with_original_paths(tree(), ended.tail);
  try {
    if (!is_last_to_leave(visit, ended.worker)) {
      ended.reads = reads_->take({});
      tree_.reset();
      return;
    }
    const project::Changes changes = scan_without_import(visit);
    ended.reads = reads_->take(changes);
    project::Changes own = changes;
    for (const protocol::Entry& entry : visit.from_import) std::erase(own.removed, entry.path);
    // The sweep directory may have been moved or deleted, and another may have taken its place.
    const std::string trials = visit.trials ? os::path_of(visit.trials) : "";
    const bool is_kept = os::is_folder(trials);
    if (is_kept) project::collect_files(tree(), own, below(trials, visit.trial_name));
    set_aside(changes, is_kept && visit.sharers == 1);
  } catch (const SystemError& error) {
    // The tree keeps the trial's name, so that the files in it can be recovered.
    ended.transfer_problem = std::string("its files could not be kept: ") + error.what();
    tree_.reset();
  }
}

void PrivateFolder::set_aside(const project::Changes& changes, bool is_reused) {
  try {
    if (is_reused) tree().repair(changes, content_of_);
    if (reads_) reads_->skip();
  } catch (const SystemError&) {
    is_reused = false;
  }
  if (is_reused && tree().rename_to(below(trees_folder_, idle_name_))) return;
  std::ignore = tree().rename_to(below(trees_folder_, "old-" + os::unique_token()));
  os::remove_tree(tree().folder());
  tree_.reset();
}

std::string describe_overwrite(const Overwrite& overwrite) {
  if (overwrite.is_before_write)
    return "was about to write to the project's own " + quote(overwrite.path) +
           (overwrite.is_too_large ? "" : ", which trials now get a copy of");
  return "used " + quote(overwrite.path) + ", which was changed in the project itself";
}

}  // namespace winnow::agent
