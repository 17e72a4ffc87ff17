#include "agent/remote_workspace.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "agent/node_lock.h"
#include "agent/sync_receiver.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/snapshot.h"
#include "project/survey.h"
#include "project/work_folder.h"
#include "project/written_files.h"

namespace winnow::agent {
namespace {

using Rights = transfer::Incoming::Rights;

// Such a folder holds all kinds of things, and is no project.
bool is_general_folder(const std::string& folder) {
  return project::is_within(os::absolute(os::variable("HOME").value_or("/")), folder) ||
         folder == "/tmp" || folder == "/var/tmp";
}

// A script of the same name in a home folder may be from any other project.
void check_scripts(const protocol::Remote& remote, const std::string& folder) {
  for (const FileRead& script : remote.scripts) {
    if (project::digest_of_file(os::resolve(folder, script.path)) == script.digest) continue;
    throw SystemError(
        fmt::format("there is no folder {}, and {} does not have the same {}; set 'sync' or "
                    "'workdir' in the pool",
                    quote(remote.working_folder), quote(folder), quote(script.path)));
  }
}

}  // namespace

RemoteWorkspace::RemoteWorkspace(protocol::Remote remote, Callbacks callbacks)
    : remote_(std::move(remote)),
      callbacks_(std::move(callbacks)),
      scratch_(os::private_temporary_folder() + "/" + remote_.sweep + "-" + remote_.node),
      shared_(os::is_writable(remote_.shared_probe_folder)),
      trees_{.folder = os::private_temporary_folder() + "/" + remote_.sweep + "-trees",
             .snapshot = "",
             .agent = "",
             .suffix = "-" + remote_.node} {}

RemoteWorkspace::~RemoteWorkspace() {
  if (!opened_) return;
  os::remove_tree(scratch_);
  for (const auto& entry : copies_) os::remove_tree(entry.second.tree);
  os::remove_folder(trees_.folder);
}

protocol::Ready RemoteWorkspace::open(protocol::Setup& setup) {
  if (!std::exchange(opened_, true)) os::remove_tree(scratch_);
  find_working_folder();
  shared_ = shared_ && (!setup.project || os::is_writable(setup.project->trees));
  protocol::Ready ready{shared_ ? "" : scratch_, working_folder_, name_of_lock(lock())};
  const bool is_the_original =
      shared_ && working_folder_ == remote_.working_folder &&
      (!remote_.synced_start || project::is_within(setup.directory, working_folder_));
  if (!shared_) setup.directory = scratch_;
  if (!shared_ && setup.project) {
    setup.project->trees = trees_.folder;
    setup.project->suffix = trees_.suffix;
  }
  if (setup.project && !is_the_original) take_own_snapshot(*setup.project, setup.directory, ready);
  return ready;
}

void RemoteWorkspace::take_own_snapshot(protocol::Project& project, const std::string& directory,
                                        protocol::Ready& ready) const {
  project::SnapshotOptions options{
      working_folder_, project.shared, {directory, project::folder_of(scratch_)}, synced_root_};
  for (const std::string& record : sync_records_) options.omitted.insert(record);
  options.shares_folders = synced_root_.empty() && is_general_folder(working_folder_);
  if (options.shares_folders) options.root = working_folder_;
  project::make_shared_folders(options);
  try {
    const project::Snapshot snapshot = project::take_snapshot(options);
    os::make_folder(project::work_folder(directory));
    project.snapshot = project::work_folder(directory) + "/snapshot-" + os::unique_token();
    project::save_snapshot(snapshot.layout, snapshot.contents, project.snapshot);
    ready.has_own_snapshot = true;
    if (!remote_.synced_start) ready.code_version = snapshot.layout.version;
  } catch (const project::TooLarge& error) {
    throw SystemError(project::explain(error, working_folder_));
  }
}

void RemoteWorkspace::find_working_folder() {
  if (const auto& start = remote_.synced_start) {
    working_folder_ = os::variable(kSyncedVariable).value_or("");
    if (!working_folder_.ends_with(*start)) throw SystemError("its setup changed $WINNOW_SYNCED");
    synced_root_ = os::absolute(working_folder_.substr(0, working_folder_.size() - start->size()));
    working_folder_ = project::below(synced_root_, *start);
    sync_records_.clear();
    for (const std::string& name : os::list_folder(synced_root_)) {
      if (name.starts_with(kSyncRecordPrefix)) sync_records_.push_back(synced_root_ + "/" + name);
    }
  } else if (!remote_.workdir.empty()) {
    working_folder_ = os::absolute(os::expand_home(remote_.workdir));
    if (os::is_folder(working_folder_)) return;
    throw SystemError("there is no folder " + quote(working_folder_) +
                      "; make it, or set sync = true");
  } else if (os::is_folder(remote_.working_folder)) {
    working_folder_ = remote_.working_folder;
  } else {
    working_folder_ = os::absolute(".");
    if (is_general_folder(working_folder_)) check_scripts(remote_, working_folder_);
    callbacks_.send(
        protocol::Warning{std::nullopt, "a node has no folder " + quote(remote_.working_folder) +
                                            ", so trials run in " + quote(working_folder_) +
                                            "; set 'sync' or 'workdir' in the pool"});
  }
}

void RemoteWorkspace::launch(protocol::Launch launch) {
  // This keeps the copy from being taken for an unused one.
  for (const std::string& record : sync_records_)
    std::ignore = os::set_times(record, os::clock_ns(), os::clock_ns());
  if (shared_) {
    callbacks_.start(std::move(launch));
    return;
  }
  const AttemptId attempt = launch.worker.attempt;
  const auto [entry, is_new] = copies_.try_emplace(attempt);
  FolderCopy& copy = entry->second;
  if (is_new) {
    copy.folder = launch.folder;
    copy.tree = project::tree_of(trees_, launch);
    os::remove_tree(copy.tree);  // A lost attempt may have left it.
    copy.workers = launch.workers_here;
    copy.incoming = std::make_unique<transfer::Incoming>(launch.folder + ".incoming", launch.folder,
                                                         Rights::kMirror);
  }
  const bool has_no_files = launch.after.has_value();
  copy.waiting.push_back(std::move(launch));
  if (has_no_files) {
    take(protocol::Sent{attempt, ""});
  } else if (!copy.incoming) {
    start_waiting(attempt);
  }
}

void RemoteWorkspace::start_waiting(AttemptId attempt) {
  FolderCopy& copy = copies_.at(attempt);
  for (protocol::Launch& launch : std::exchange(copy.waiting, {})) {
    if (copy.problem.empty()) {
      callbacks_.start(std::move(launch));
    } else {
      callbacks_.give_up(
          {.worker = launch.worker,
           .ending = protocol::Ending::kNotStarted,
           .transfer_problem = "its folder could not be copied to the node: " + copy.problem});
    }
  }
}

void RemoteWorkspace::stop(WorkerId worker) {
  const auto copy = copies_.find(worker.attempt);
  const auto is_worker = [&](const protocol::Launch& launch) { return launch.worker == worker; };
  if (copy != copies_.end() && std::erase_if(copy->second.waiting, is_worker) > 0) {
    callbacks_.give_up({.worker = worker, .ending = protocol::Ending::kStopped});
  }
}

void RemoteWorkspace::end(protocol::Ended ended) {
  const auto entry = copies_.find(ended.worker.attempt);
  if (entry == copies_.end() || ++entry->second.ended < entry->second.workers) {
    callbacks_.send_end(std::move(ended));
    return;
  }
  FolderCopy& copy = entry->second;
  if (std::exchange(copy.incoming, nullptr)) copy.problem = "it has not arrived";
  copy.last = std::move(ended);
  std::string problem;
  try {
    project::recover_files(copy.tree, copy.folder);
  } catch (const SystemError& error) {
    problem = error.what();
  }
  transfer::Listing changed;
  if (copy.problem.empty())
    changed = transfer::changes(copy.as_received, transfer::list(copy.folder, problem));
  Bytes size = 0;
  for (const protocol::Entry& one : changed) size += one.size;
  if (size >= kMiB) callbacks_.send(protocol::Returning{copy.last.worker, size});
  outgoing_.add(entry->first, copy.folder, std::move(changed), problem);
}

void RemoteWorkspace::on_disconnect() {
  outgoing_ = {};
  for (auto& entry : copies_) entry.second.ended = 0;
}

void RemoteWorkspace::forget(AttemptId attempt) {
  const auto copy = copies_.extract(attempt);
  if (!copy) return;
  outgoing_.drop(attempt);
  os::remove_tree(copy.mapped().tree);
  os::remove_tree(copy.mapped().folder);
}

void RemoteWorkspace::take(const protocol::Piece& piece) {
  const auto copy = copies_.find(piece.transfer);
  if (copy != copies_.end() && copy->second.incoming) copy->second.incoming->take(piece);
}

void RemoteWorkspace::take(const protocol::Sent& sent) {
  const auto entry = copies_.find(sent.transfer);
  if (entry == copies_.end() || !entry->second.incoming) return;
  FolderCopy& copy = entry->second;
  copy.problem = std::exchange(copy.incoming, nullptr)->finish(sent);
  if (copy.problem.empty()) copy.problem = sent.problem;
  copy.as_received = transfer::list(copy.folder, copy.problem);
  start_waiting(sent.transfer);
}

bool RemoteWorkspace::send_piece() {
  if (outgoing_.empty()) return false;
  match(
      outgoing_.next(), [&](protocol::Piece piece) { callbacks_.send(std::move(piece)); },
      [&](const protocol::Sent& sent) {
        const protocol::Ended last = copies_.at(sent.transfer).last;
        if (!holds_folders_) os::remove_tree(copies_.extract(sent.transfer).mapped().folder);
        callbacks_.send(sent);
        callbacks_.send_end(last);
      });
  return true;
}

}  // namespace winnow::agent
