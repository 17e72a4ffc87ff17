#include "agent/remote_workspace.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

using Rights = transfer::Incoming::Rights;

// Returns the folder that the node's shell chose as a cache. The binary is in a subfolder of it.
std::string cache_folder() {
  return std::filesystem::path(os::read_link("/proc/self/exe")).parent_path().parent_path();
}

bool is_lacking(const std::string& folder, const protocol::Entry& wanted) {
  const auto entry = transfer::describe(folder, wanted.path);
  if (entry && entry->kind == wanted.kind && wanted.kind == protocol::Entry::Kind::kFolder) {
    return false;
  }
  return entry != wanted;
}

}  // namespace

RemoteWorkspace::RemoteWorkspace(protocol::Remote remote, Callbacks callbacks)
    : remote_(std::move(remote)),
      callbacks_(std::move(callbacks)),
      scratch_(os::private_temporary_folder() + "/" + remote_.sweep + "-" + remote_.node),
      shared_(os::is_writable(remote_.shared_probe_folder)) {}

RemoteWorkspace::~RemoteWorkspace() {
  if (opened_) os::remove_tree(scratch_);
}

void RemoteWorkspace::open() {
  opened_ = true;
  os::remove_tree(scratch_);
  find_working_folder();
  const bool is_the_original = shared_ && working_folder_ == remote_.working_folder &&
                               remote_.shared_probe_folder.starts_with(working_folder_ + "/");
  if (!remote_.sync || is_the_original) {
    send_ready();
    return;
  }
  os::make_folder(working_folder_);
  // The staging folder is named like a sweep directory, which no sync copies.
  sync_ = std::make_unique<transfer::Incoming>(
      working_folder_ + "/.incoming-" + os::unique_token() + ".winnow", working_folder_,
      Rights::kAdd);
  callbacks_.send(protocol::ReadyToSync{});
}

void RemoteWorkspace::take(const protocol::Listed& listed) {
  for (const protocol::Entry& entry : listed.entries) {
    if (is_lacking(working_folder_, entry)) lacking_.entries.push_back(listed_);
    ++listed_;
  }
  if (listed.is_last) callbacks_.send(std::exchange(lacking_, {}));
}

void RemoteWorkspace::find_working_folder() {
  if (!remote_.workdir.empty()) {
    working_folder_ = os::absolute(os::expand_home(remote_.workdir));
    if (remote_.sync || os::is_folder(working_folder_)) return;
    throw SystemError("there is no folder " + quote(working_folder_) +
                      "; make it, or set sync = true");
  }
  if (remote_.sync) {
    working_folder_ = cache_folder() + "/work-" + remote_.sweep;
  } else if (os::is_folder(remote_.working_folder)) {
    working_folder_ = remote_.working_folder;
  } else {
    working_folder_ = os::absolute(".");
    callbacks_.send(
        protocol::Warning{std::nullopt, "a node has no folder " + quote(remote_.working_folder) +
                                            ", so trials run in " + quote(working_folder_) +
                                            "; set 'sync' or 'workdir' in the pool"});
  }
}

void RemoteWorkspace::send_ready() const {
  callbacks_.send(protocol::Ready{shared_ ? "" : scratch_, working_folder_,
                                  os::boot_id() + " " + os::file_identity(lock()) + " " + lock()});
}

void RemoteWorkspace::launch(protocol::Launch launch) {
  if (shared_) {
    callbacks_.start(std::move(launch));
    return;
  }
  const AttemptId attempt = launch.worker.attempt;
  const auto [entry, is_new] = copies_.try_emplace(attempt);
  FolderCopy& copy = entry->second;
  if (is_new) {
    copy.folder = launch.folder;
    copy.workers_left = launch.workers_here;
    copy.incoming = std::make_unique<transfer::Incoming>(launch.folder + ".incoming", launch.folder,
                                                         Rights::kMirror);
  }
  copy.waiting.push_back(std::move(launch));
  if (!copy.incoming) start_waiting(attempt);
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
  if (entry == copies_.end() || --entry->second.workers_left > 0) {
    callbacks_.send(ended);
    return;
  }
  FolderCopy& copy = entry->second;
  const bool arrived = !copy.incoming && copy.problem.empty();
  copy.incoming.reset();
  copy.last = std::move(ended);
  std::string problem;
  transfer::Listing changed;
  if (arrived) changed = transfer::changes(copy.as_received, transfer::list(copy.folder, problem));
  Bytes size = 0;
  for (const protocol::Entry& one : changed) size += one.size;
  if (size >= kMiB) callbacks_.send(protocol::Returning{copy.last.worker, size});
  outgoing_.add(entry->first, copy.folder, std::move(changed), problem);
}

void RemoteWorkspace::take(const protocol::Piece& piece) {
  if (piece.transfer == protocol::kWorkingFolder && sync_) sync_->take(piece);
  const auto copy = copies_.find(piece.transfer);
  if (copy != copies_.end() && copy->second.incoming) copy->second.incoming->take(piece);
}

void RemoteWorkspace::take(const protocol::Sent& sent) {
  if (sent.transfer == protocol::kWorkingFolder && sync_) {
    const std::string problem = std::exchange(sync_, nullptr)->finish(sent);
    if (!problem.empty()) throw SystemError("the working folder could not be copied: " + problem);
    send_ready();
  }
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
        const FolderCopy copy = std::move(copies_.extract(sent.transfer).mapped());
        os::remove_tree(copy.folder);
        callbacks_.send(sent);
        callbacks_.send(copy.last);
      });
  return true;
}

}  // namespace winnow::agent
