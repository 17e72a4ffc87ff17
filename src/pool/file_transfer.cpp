#include "pool/file_transfer.h"

#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "model/records.h"
#include "os/files.h"
#include "os/host.h"
#include "transfer/trial_folder.h"

namespace winnow::pool {
namespace {

// A sweep directory is "NAME.winnow", one that --fresh moved aside, or one that --dir made.
bool is_a_sweep(const std::filesystem::path& path) {
  if (os::exists(path / "sweep.db") && os::exists(path / "winnow.log")) return true;
  const std::string ending = path.extension();
  return ending == ".winnow" || (!ending.empty() && parse_integer(ending.substr(1)) &&
                                 path.stem().extension() == ".winnow");
}

}  // namespace

transfer::Listing list_working_folder(const LocalPaths& paths, std::string& problem) {
  constexpr std::int64_t kMostEntries = 200'000;
  const std::string shown = quote(paths.working_folder);
  if (paths.working_folder == paths.directory) {
    throw InputError("'sync' cannot copy " + shown + ", as it is also the sweep directory");
  }
  if (!os::is_folder(paths.working_folder))
    throw InputError("there is no folder " + shown + " to sync");
  std::int64_t count = 0;
  return transfer::list(paths.working_folder, problem, [&](const protocol::Entry& entry) {
    if (++count > kMostEntries) {
      throw InputError("'sync' copies " + count_of(kMostEntries, "file") + " at most, and " +
                       shown + " has more; keep data and environments elsewhere");
    }
    const std::string path = os::resolve(paths.working_folder, entry.path);
    return entry.kind == protocol::Entry::Kind::kFolder &&
           (path == paths.directory || is_a_sweep(path));
  });
}

void FileTransfer::prepare(protocol::Launch& launch) {
  if (shared_ && launch.workers == 1) return;  // Its keeper does all that is needed.
  const AttemptId attempt = launch.worker.attempt;
  const std::string folder = paths_.directory + "/" + trial_folder(attempt.trial);
  std::string problem;
  try {
    if (launch.worker.rank == 0) transfer::prepare_trial_folder(folder, launch.starts_over);
  } catch (const SystemError& error) {
    problem = error.what();
  }
  if (shared_) return;
  logs_.emplace(launch.worker, transfer::LogFile(std::exchange(launch.log, ""), launch.log_size));
  RemoteAttempt& remote = attempts_[attempt];
  if (remote.workers_left++ > 0) return;
  remote.incoming = std::make_unique<transfer::Incoming>(
      paths_.staging + "/" + os::unique_token(), folder, transfer::Incoming::Rights::kMirror);
  transfer::Listing listing = transfer::list(folder, problem);
  outgoing_.add(attempt, folder, std::move(listing), problem);
}

bool FileTransfer::take(protocol::ToDriver& message) {
  if (const auto* ready = std::get_if<protocol::Ready>(&message))
    shared_ = ready->directory.empty();
  if (auto* ended = std::get_if<protocol::Ended>(&message)) on_ended(*ended);
  if (std::holds_alternative<protocol::ReadyToSync>(message)) {
    listed_ = 0;
  } else if (const auto* lacking = std::get_if<protocol::Lacking>(&message)) {
    outgoing_.drop(protocol::kWorkingFolder);
    outgoing_.add(protocol::kWorkingFolder, paths_.working_folder,
                  transfer::select(paths_.to_sync, lacking->entries));
  } else if (const auto* printed = std::get_if<protocol::Printed>(&message)) {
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

protocol::Listed FileTransfer::next_listing(std::size_t first) {
  constexpr std::size_t kBatch = 500;
  const auto rest = std::span(paths_.to_sync).subspan(first);
  const auto batch = rest.first(std::min(rest.size(), kBatch));
  listed_ = batch.size() < rest.size() ? std::optional(first + kBatch) : std::nullopt;
  return {{batch.begin(), batch.end()}, !listed_};
}

protocol::ToAgent FileTransfer::next() {
  if (listed_) return next_listing(*listed_);
  return match(
      outgoing_.next(), [](protocol::Piece piece) { return protocol::ToAgent(std::move(piece)); },
      [&](const protocol::Sent& sent) {
        if (sent.transfer == protocol::kWorkingFolder && !sent.problem.empty()) {
          warn_({std::nullopt, "'sync' " + sent.problem});
        }
        return protocol::ToAgent(sent);
      });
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
  const WorkerId worker = ended.worker;
  if (logs_.erase(worker) == 0 || --attempts_.at(worker.attempt).workers_left > 0) return;
  const RemoteAttempt remote = std::move(attempts_.extract(worker.attempt).mapped());
  if (!remote.problem.empty()) ended.transfer_problem = remote.problem;
  outgoing_.drop(worker.attempt);
}

}  // namespace winnow::pool
