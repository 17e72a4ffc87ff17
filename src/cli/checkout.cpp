// `winnow checkout` builds a copy of the project with the code that a trial ran.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/commands.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/spawn.h"
#include "project/file_kinds.h"
#include "project/survey.h"
#include "project/trial_start.h"
#include "python/hook.h"
#include "run/frozen_project.h"
#include "run/locate_sweep.h"
#include "store/code_archive.h"

namespace winnow::cli {
namespace {

using project::Item;

// A sweep directory that has moved has usually moved with its project.
std::string find_project(const store::RunMetadata& metadata, const std::string& directory) {
  if (project::is_within(metadata.directory, metadata.folder)) {
    const std::string inside = "/" + project::within(metadata.directory, metadata.folder);
    if (directory.ends_with(inside)) return directory.substr(0, directory.size() - inside.size());
  }
  return metadata.folder;
}

// Stored files take the place of the present ones, and of any link on the way to them.
class Restorer {
 public:
  Restorer(project::Snapshot& snapshot, store::CodeArchive& archive)
      : snapshot_(snapshot), archive_(archive) {
    for (Item& item : std::exchange(snapshot.layout.items, {})) {
      // Data that has appeared since may be what the trial needs, but later code must not show.
      const bool is_code = item.is_source && project::is_code_file(item.path);
      (is_code ? later_code_ : items_).emplace(item.path, item);
    }
  }

  void add(const store::SourceFile& file) {
    const std::string path = project::from_top(snapshot_.layout, file.path);
    if (path.starts_with("..") || path.starts_with('/'))
      throw InputError("the project has moved, and has no place for " + quote(file.path));
    Item item{path, Item::Kind::kOwnLink, file.permissions, 0, 0, file.target};
    if (const auto content = archive_.content_of(file.digest)) {
      item.kind = Item::Kind::kCopy;
      snapshot_.set_content(item, *content);
    } else if (file.target.empty()) {
      use_present(path, file);
      return;
    }
    place(item);
  }

  void finish() {
    std::vector<Item>& items = snapshot_.layout.items;
    for (auto& [path, item] : items_) items.push_back(std::move(item));
    project::sort_items(snapshot_.layout);
    std::string not_a_folder = "/";
    std::erase_if(items, [&](const Item& item) {
      if (project::is_within(item.path, not_a_folder)) return true;
      if (item.kind != Item::Kind::kFolder) not_a_folder = item.path;
      return false;
    });
  }

 private:
  void place(const Item& item) {
    for (std::string above = project::folder_of(item.path); !above.empty();
         above = project::folder_of(above))
      items_[above] = {above, Item::Kind::kFolder, 0755};
    items_[item.path] = item;
  }

  void use_present(const std::string& path, const store::SourceFile& file) {
    if (const auto present = later_code_.find(path); present != later_code_.end())
      place(present->second);
    const auto present = items_.find(path);
    if (present != items_.end() && present->second.digest == file.digest) return;
    terminal::say("warning: " + quote(file.path) +
                  " was not stored, as it held a secret, and has changed since");
  }

  project::Snapshot& snapshot_;
  store::CodeArchive& archive_;
  std::map<std::string, Item> items_;
  std::map<std::string, Item> later_code_;
};

project::Snapshot restore(store::Reader& reader, TrialId trial, const std::string& destination) {
  const std::string version = reader.trial(trial)["code_version"].or_empty<std::string>();
  store::CodeArchive archive(reader.paths());
  const auto files = archive.files_of(version);
  if (!files) {
    throw InputError(fmt::format("the code of trial {} is not stored: {}", trial.value,
                                 version.empty() ? "it has not run in a private folder"
                                                 : "code.db lacks version " + version));
  }
  project::SnapshotOptions options = run::snapshot_options(
      find_project(reader.overview().metadata, reader.paths().folder), reader.paths());
  options.omitted.insert(destination);
  try {
    project::Snapshot snapshot = project::take_snapshot(options);
    snapshot.layout = project::without_overwritten(snapshot.layout, reader.overwrites());
    Restorer restorer(snapshot, archive);
    for (const store::SourceFile& file : *files) restorer.add(file);
    restorer.finish();
    return snapshot;
  } catch (const project::TooLarge& error) {
    throw InputError(quote(options.folder) + " has " + error.what());
  }
}

}  // namespace

int execute(const Checkout& checkout) {
  if (checkout.folder.empty()) throw InputError("--to needs a path");
  const std::string destination = os::absolute(checkout.folder);
  if (os::exists(destination) &&
      (!os::is_folder(destination) || !os::list_folder(destination).empty()))
    throw InputError(quote(checkout.folder) + " is there already, and is not an empty folder");
  const project::Snapshot snapshot = [&] {
    store::Reader reader(run::locate(checkout.sweep));
    return restore(reader, checkout.trial, destination);
  }();
  const project::Tree tree(snapshot.layout, destination);
  tree.build([&](const Item& item) { return std::string(snapshot.content_of(item)); });
  if (checkout.command.empty()) {
    terminal::Output out;
    out.line(out.is_terminal() ? printable(tree.start()) : tree.start());
    out.flush();
    return kExitFinished;
  }
  std::vector<std::string> argv = checkout.command;
  std::vector<std::string> variables;
  project::use_copied_code(tree, argv);
  project::add_tree_variables(tree, variables);
  const python::Hook hook(destination);
  hook.add_to(variables);
  terminal::say("running in " + printable(tree.start()));
  try {
    os::exec({.argv = argv, .variables = variables, .workdir = tree.start()});
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

}  // namespace winnow::cli
