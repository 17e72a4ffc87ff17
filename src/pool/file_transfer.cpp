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

// "NAME.winnow", one that --fresh moved aside, or one that --dir made.
bool is_a_sweep(const std::filesystem::path& path) {
  if (os::exists(path / "sweep.db") && os::exists(path / "winnow.log")) return true;
  const std::string ending = path.extension();
  return ending == ".winnow" || (!ending.empty() && parse_integer(ending.substr(1)) &&
                                 path.stem().extension() == ".winnow");
}

}  // namespace

transfer::Listing list_working_folder(const LocalPaths& home, std::string& problem) {
  constexpr std::int64_t kMostEntries = 200'000;
  const std::string shown = quote(home.working_folder);
  if (home.working_folder == home.directory) {
    throw InputError("'sync' cannot copy " + shown + ", as it is also the sweep directory");
  }
  if (!os::is_folder(home.working_folder))
    throw InputError("there is no folder " + shown + " to sync");
  std::int64_t count = 0;
  return transfer::list(home.working_folder, problem, [&](const protocol::Entry& entry) {
    if (++count > kMostEntries) {
      throw InputError("'sync' copies " + count_of(kMostEntries, "file") + " at most, and " +
                       shown + " has more; keep data and environments elsewhere");
    }
    const std::string path = os::resolve(home.working_folder, entry.path);
    return entry.kind == protocol::Entry::Kind::kFolder &&
           (path == home.directory || is_a_sweep(path));
  });
}

void FileTransfer::prepare(protocol::Launch& launch) {
  if (shared_ && launch.workers == 1) return;  // its keeper does all that is needed
  const AttemptId attempt = launch.worker.attempt;
  const std::string folder = home_.directory + "/" + trial_folder(attempt.trial);
  std::string problem;
  try {
    if (launch.worker.rank == 0) transfer::prepare_trial_folder(folder, launch.starts_over);
  } catch (const SystemError& error) {
    problem = error.what();
  }
  if (shared_) return;
  logs_.emplace(launch.worker, transfer::LogFile(std::exchange(launch.log, ""), launch.log_size));
  Visit& visit = visits_[attempt];
  if (visit.workers_left++ > 0) return;
  visit.incoming = std::make_unique<transfer::Incoming>(
      home_.staging + "/" + os::unique_token(), folder, transfer::Incoming::Rights::kMirror);
  transfer::Listing listing = transfer::list(folder, problem);
  outgoing_.add(attempt, folder, std::move(listing), problem);
}

bool FileTransfer::take(protocol::ToDriver& message) {
  if (const auto* ready = std::get_if<protocol::Ready>(&message))
    shared_ = ready->directory.empty();
  if (auto* ended = std::get_if<protocol::Ended>(&message)) see_off(*ended);
  if (std::holds_alternative<protocol::ReadyToSync>(message)) {
    listed_ = 0;
  } else if (const auto* lacking = std::get_if<protocol::Lacking>(&message)) {
    outgoing_.drop(protocol::kWorkingFolder);
    outgoing_.add(protocol::kWorkingFolder, home_.working_folder,
                  transfer::select(home_.to_sync, lacking->entries));
  } else if (const auto* printed = std::get_if<protocol::Printed>(&message)) {
    store(*printed);
  } else if (const auto* piece = std::get_if<protocol::Piece>(&message)) {
    const auto visit = visits_.find(piece->transfer);
    if (visit != visits_.end() && visit->second.incoming) visit->second.incoming->take(*piece);
  } else if (const auto* sent = std::get_if<protocol::Sent>(&message)) {
    finish(*sent);
  } else {
    return false;
  }
  return true;
}

protocol::Listed FileTransfer::list_on(std::size_t first) {
  constexpr std::size_t kBatch = 500;
  const auto rest = std::span(home_.to_sync).subspan(first);
  const auto batch = rest.first(std::min(rest.size(), kBatch));
  listed_ = batch.size() < rest.size() ? std::optional(first + kBatch) : std::nullopt;
  return {{batch.begin(), batch.end()}, !listed_};
}

protocol::ToAgent FileTransfer::next() {
  if (listed_) return list_on(*listed_);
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
  const auto visit = visits_.find(sent.transfer);
  if (visit == visits_.end() || !visit->second.incoming) return;
  // Before the staging folder gives back its room, so that a full disk is seen as such.
  const auto incoming = std::exchange(visit->second.incoming, nullptr);
  if (const std::string problem = incoming->finish(sent); !problem.empty()) {
    visit->second.problem = "its folder could not be copied back: " + problem;
    warn_({sent.transfer, visit->second.problem});
  } else if (!sent.problem.empty()) {
    warn_({sent.transfer, "part of its folder was not copied back: " + sent.problem});
  }
}

void FileTransfer::see_off(protocol::Ended& ended) {
  const WorkerId worker = ended.worker;
  if (logs_.erase(worker) == 0 || --visits_.at(worker.attempt).workers_left > 0) return;
  const Visit visit = std::move(visits_.extract(worker.attempt).mapped());
  if (!visit.problem.empty()) ended.transfer_problem = visit.problem;
  outgoing_.drop(worker.attempt);
}

}  // namespace winnow::pool
