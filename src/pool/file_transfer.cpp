#include "pool/file_transfer.h"

#include <cerrno>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "model/records.h"
#include "os/files.h"
#include "os/host.h"
#include "project/work_folder.h"
#include "project/written_files.h"
#include "transfer/trial_folder.h"

namespace winnow::pool {

void FileTransfer::prepare(protocol::Launch& launch) {
  if (shared_ && launch.workers == 1) return;  // Its keeper does all that is needed.
  if (launch.after) {
    sent_ahead_[*launch.after] = launch;
    launch.log.clear();
    return;
  }
  std::string problem;
  if (launch.worker.rank == 0) prepare_folder(launch, problem);
  if (shared_) return;
  const AttemptId attempt = launch.worker.attempt;
  const bool is_first = !attempts_.contains(attempt);
  expect_worker(launch);
  launch.log.clear();
  if (!is_first) return;
  const std::string folder = paths_.directory + "/" + trial_folder(attempt.trial);
  transfer::Listing listing = transfer::list(folder, problem);
  outgoing_.add(attempt, folder, std::move(listing), problem);
}

void FileTransfer::prepare_folder(const protocol::Launch& launch, std::string& problem) const {
  const TrialId trial = launch.worker.attempt.trial;
  const std::string folder = paths_.directory + "/" + trial_folder(trial);
  try {
    project::recover_files(project::tree_of(project::trees_folder(paths_.directory), trial),
                           folder);
    transfer::prepare_trial_folder(folder, launch.starts_over);
  } catch (const SystemError& error) {
    problem = error.what();
  }
}

void FileTransfer::expect_worker(const protocol::Launch& launch) {
  logs_.emplace(launch.worker, transfer::LogFile(launch.log, launch.log_size));
  RemoteAttempt& remote = attempts_[launch.worker.attempt];
  if (remote.workers_left++ == 0) remote.incoming = expect_folder(launch.worker.attempt.trial);
}

void FileTransfer::begin_successor(const protocol::Ended& ended) {
  const auto entry = sent_ahead_.extract(ended.worker.attempt);
  if (!entry || !ended.successor) return;
  const protocol::Launch& launch = entry.mapped();
  expect_worker(launch);
  prepare_folder(launch, attempts_.at(launch.worker.attempt).problem);
}

void FileTransfer::prepare(const protocol::Adopt& adopt) {
  if (shared_) return;
  for (WorkerId worker{adopt.attempt, 0}; worker.rank < adopt.workers; ++worker.rank) {
    logs_.emplace(worker,
                  transfer::LogFile(paths_.directory + "/" + worker_log(worker), adopt.log_size));
  }
  RemoteAttempt& remote = attempts_[adopt.attempt] = {};
  remote.workers_left = adopt.workers;
  remote.incoming = expect_folder(adopt.attempt.trial);
}

std::unique_ptr<transfer::Incoming> FileTransfer::expect_folder(TrialId trial) const {
  return std::make_unique<transfer::Incoming>(paths_.staging + "/" + os::unique_token(),
                                              paths_.directory + "/" + trial_folder(trial),
                                              transfer::Incoming::Rights::kMirror);
}

bool FileTransfer::take(protocol::ToDriver& message) {
  if (const auto* ready = std::get_if<protocol::Ready>(&message))
    shared_ = ready->directory.empty();
  if (auto* ended = std::get_if<protocol::Ended>(&message)) on_ended(*ended);
  if (const auto* printed = std::get_if<protocol::Printed>(&message)) {
    store(*printed);
  } else if (const auto* piece = std::get_if<protocol::Piece>(&message)) {
    const auto remote = attempts_.find(piece->transfer);
    if (remote != attempts_.end() && remote->second.incoming) remote->second.incoming->take(*piece);
  } else if (const auto* sent = std::get_if<protocol::Sent>(&message)) {
    finish(*sent);
  } else {
    return false;
  }
  return true;
}

protocol::ToAgent FileTransfer::next() {
  return match(outgoing_.next(),
               [](auto message) { return protocol::ToAgent(std::move(message)); });
}

void FileTransfer::store(const protocol::Printed& printed) {
  const auto entry = logs_.find(printed.worker);
  if (entry == logs_.end()) return;
  std::optional<transfer::LogFile>& log = entry->second;
  if (!log || log->write(printed.bytes)) return;
  const std::string why = os::error_text(errno);
  log.reset();
  warn_({printed.worker.attempt, "cannot write its log: " + why});
}

void FileTransfer::finish(const protocol::Sent& sent) {
  const auto remote = attempts_.find(sent.transfer);
  if (remote == attempts_.end() || !remote->second.incoming) return;
  // The warning comes before the staging folder is freed, so that a full disk is seen as such.
  const auto incoming = std::exchange(remote->second.incoming, nullptr);
  if (const std::string problem = incoming->finish(sent); !problem.empty()) {
    remote->second.problem = "its folder could not be copied back: " + problem;
    warn_({sent.transfer, remote->second.problem});
  } else if (!sent.problem.empty()) {
    warn_({sent.transfer, "part of its folder was not copied back: " + sent.problem});
  }
}

void FileTransfer::on_ended(protocol::Ended& ended) {
  begin_successor(ended);
  const WorkerId worker = ended.worker;
  if (logs_.erase(worker) == 0 || --attempts_.at(worker.attempt).workers_left > 0) return;
  const RemoteAttempt remote = std::move(attempts_.extract(worker.attempt).mapped());
  if (!remote.problem.empty()) ended.transfer_problem = remote.problem;
  outgoing_.drop(worker.attempt);
}

}  // namespace winnow::pool
