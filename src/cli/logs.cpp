// `winnow logs` prints a trial's output, byte for byte.
#include <fmt/core.h>

#include <cerrno>

#include "base/text.h"
#include "cli/commands.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "run/locate_sweep.h"

namespace winnow::cli {
namespace {

// Copies what is in the log from `offset` on, and returns where that ended.
Bytes copy_from(const std::string& path, Bytes offset, terminal::Output& out) {
  const os::Fd file = os::open_to_read(path);
  if (!file && errno != ENOENT) os::throw_errno("cannot read " + quote(path));
  if (const Bytes size = os::file_size(path).value_or(0); size < offset) {
    terminal::say("[the log has reached limits.log_size, so some output is skipped here]");
    offset = size;
  }
  while (file) {
    const std::string bytes = os::read_at(file, offset, 64 * kKiB);
    if (bytes.empty()) break;
    out.write(bytes);
    offset += std::ssize(bytes);
  }
  if (!out.flush()) throw terminal::OutputClosed();
  return offset;
}

}  // namespace

int execute(const Logs& logs) {
  const store::SweepPaths paths = run::locate(logs.sweep);
  const auto attempts = [&] {
    return store::Reader(paths).trial(logs.trial)["attempts"].or_empty<List>();
  };
  const std::int64_t count = std::ssize(attempts());
  const AttemptId attempt{logs.trial, logs.attempt.value_or(count)};
  if (attempt.number == 0 || attempt.number > count) {
    throw InputError(
        fmt::format("trial {} has had {}", logs.trial.value, count_of(count, "attempt")));
  }
  const auto read_attempt = [&] {
    return attempts().at(static_cast<std::size_t>(attempt.number - 1));
  };
  const std::int64_t workers =
      std::max<std::int64_t>(std::ssize(read_attempt()["workers"].or_empty<List>()), 1);
  if (logs.rank >= workers) {
    throw InputError(fmt::format("trial {} has {}, and ranks count from 0", logs.trial.value,
                                 count_of(workers, "worker")));
  }
  const std::string path = paths.folder + "/" + worker_log({attempt, logs.rank});
  terminal::Output out;
  for (Bytes offset = 0;; os::sleep_for(0.1)) {
    const bool more = logs.follow && read_attempt()["outcome"] == "running";
    offset = copy_from(path, offset, out);
    if (!more) return kExitFinished;
  }
}

}  // namespace winnow::cli
