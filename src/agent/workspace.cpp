#include "agent/workspace.h"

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

// The folder that the node's shell chose for the binary, which is in a folder of its own there.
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

Workspace::Workspace(protocol::Remote remote, Callbacks callbacks)
    : remote_(std::move(remote)),
      callbacks_(std::move(callbacks)),
      scratch_(os::private_temporary_folder() + "/" + remote_.sweep + "-" + remote_.node),
      shared_(os::is_writable(remote_.proof)) {}

Workspace::~Workspace() {
  if (opened_) os::remove_tree(scratch_);
}

void Workspace::open() {
  opened_ = true;
  os::remove_tree(scratch_);
  find_working_folder();
  const bool is_the_original = shared_ && working_folder_ == remote_.working_folder &&
                               remote_.proof.starts_with(working_folder_ + "/");
  if (!remote_.sync || is_the_original) {
    send_ready();
    return;
  }
  os::make_folder(working_folder_);
  // Named like a sweep directory, which no sync takes along.
  sync_ = std::make_unique<transfer::Incoming>(
      working_folder_ + "/.incoming-" + os::unique_token() + ".winnow", working_folder_,
      Rights::kAdd);
  callbacks_.send(protocol::ReadyToSync{});
}

void Workspace::take(const protocol::Listed& listed) {
  for (const protocol::Entry& entry : listed.entries) {
    if (is_lacking(working_folder_, entry)) lacking_.entries.push_back(listed_);
    ++listed_;
  }
  if (listed.is_last) callbacks_.send(std::exchange(lacking_, {}));
}

void Workspace::find_working_folder() {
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

void Workspace::send_ready() const {
  callbacks_.send(protocol::Ready{shared_ ? "" : scratch_, working_folder_,
                                  os::boot_id() + " " + os::file_identity(lock()) + " " + lock()});
}

void Workspace::launch(protocol::Launch launch) {
  if (shared_) {
    callbacks_.start(std::move(launch));
    return;
  }
  const AttemptId attempt = launch.worker.attempt;
  const auto [entry, is_new] = visits_.try_emplace(attempt);
  Visit& visit = entry->second;
  if (is_new) {
    visit.folder = launch.folder;
    visit.workers_left = launch.workers_here;
    visit.incoming = std::make_unique<transfer::Incoming>(launch.folder + ".incoming",
                                                          launch.folder, Rights::kMirror);
  }
  visit.waiting.push_back(std::move(launch));
  if (!visit.incoming) start_waiting(attempt);
}

void Workspace::start_waiting(AttemptId attempt) {
  Visit& visit = visits_.at(attempt);
  for (protocol::Launch& launch : std::exchange(visit.waiting, {})) {
    if (visit.problem.empty()) {
      callbacks_.start(std::move(launch));
    } else {
      callbacks_.give_up(
          {.worker = launch.worker,
           .ending = protocol::Ending::kNotStarted,
           .transfer_problem = "its folder could not be copied to the node: " + visit.problem});
    }
  }
}

void Workspace::stop(WorkerId worker) {
  const auto visit = visits_.find(worker.attempt);
  const auto is_it = [&](const protocol::Launch& launch) { return launch.worker == worker; };
  if (visit != visits_.end() && std::erase_if(visit->second.waiting, is_it) > 0) {
    callbacks_.give_up({.worker = worker, .ending = protocol::Ending::kStopped});
  }
}

void Workspace::end(protocol::Ended ended) {
  const auto entry = visits_.find(ended.worker.attempt);
  if (entry == visits_.end() || --entry->second.workers_left > 0) {
    callbacks_.send(ended);
    return;
  }
  Visit& visit = entry->second;
  const bool arrived = !visit.incoming && visit.problem.empty();
  visit.incoming.reset();
  visit.last = std::move(ended);
  std::string problem;
  transfer::Listing changed;
  if (arrived)
    changed = transfer::changes(visit.as_received, transfer::list(visit.folder, problem));
  Bytes size = 0;
  for (const protocol::Entry& one : changed) size += one.size;
  if (size >= kMiB) callbacks_.send(protocol::Returning{visit.last.worker, size});
  outgoing_.add(entry->first, visit.folder, std::move(changed), problem);
}

void Workspace::take(const protocol::Piece& piece) {
  if (piece.transfer == protocol::kWorkingFolder && sync_) sync_->take(piece);
  const auto visit = visits_.find(piece.transfer);
  if (visit != visits_.end() && visit->second.incoming) visit->second.incoming->take(piece);
}

void Workspace::take(const protocol::Sent& sent) {
  if (sent.transfer == protocol::kWorkingFolder && sync_) {
    const std::string problem = std::exchange(sync_, nullptr)->finish(sent);
    if (!problem.empty()) throw SystemError("the working folder could not be copied: " + problem);
    send_ready();
  }
  const auto entry = visits_.find(sent.transfer);
  if (entry == visits_.end() || !entry->second.incoming) return;
  Visit& visit = entry->second;
  visit.problem = std::exchange(visit.incoming, nullptr)->finish(sent);
  if (visit.problem.empty()) visit.problem = sent.problem;
  visit.as_received = transfer::list(visit.folder, visit.problem);
  start_waiting(sent.transfer);
}

bool Workspace::send_piece() {
  if (outgoing_.empty()) return false;
  match(
      outgoing_.next(), [&](protocol::Piece piece) { callbacks_.send(std::move(piece)); },
      [&](const protocol::Sent& sent) {
        const Visit visit = std::move(visits_.extract(sent.transfer).mapped());
        os::remove_tree(visit.folder);
        callbacks_.send(sent);
        callbacks_.send(visit.last);
      });
  return true;
}

}  // namespace winnow::agent
