// Which driver runs a sweep, if any.
//
// On one host a file lock decides: it cannot go stale, and a copy of the directory does not have
// it. On a network file system locks may not reach other hosts, so there the owner file decides
// too. Its driver rewrites it twice a second, and counts as alive only if that is seen to happen. A
// copy of the file never changes, and no two hosts' clocks need agree.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "base/value.h"
#include "model/status.h"
#include "os/background_task.h"
#include "os/lock.h"
#include "store/sweep_paths.h"

namespace winnow::store {

struct DriverInfo {
  std::string host;
  std::int64_t pid = 0;
  bool safe_mode = false;
  bool elsewhere = false;  // It shares no memory with us, and perhaps no locks.
  std::optional<StatusSummary> summary;

  /// Returns text like "process 4242 on gpu7".
  [[nodiscard]] std::string text() const;
};

/// Returns the live driver. In the safe mode this may take a few seconds.
std::optional<DriverInfo> find_driver(const SweepPaths& paths);

/// Returns the `waiting` and the `nodes` that the driver last published.
Value read_status(const SweepPaths& paths);

/// Whoever holds this is the sweep's only driver.
class SweepLock {
 public:
  /// Makes the directory if needed. Throws BusyError, naming the other driver, or StoreError.
  /// If it is still watching another host's driver at `deadline`, it throws a time limit's Error.
  explicit SweepLock(SweepPaths paths, Seconds deadline = kNever);
  ~SweepLock();
  SweepLock(const SweepLock&) = delete;
  SweepLock& operator=(const SweepLock&) = delete;

  [[nodiscard]] const SweepPaths& paths() const { return paths_; }
  [[nodiscard]] bool safe_mode() const { return safe_mode_; }
  /// The first of the `lines` is the JSON of `waiting`, and each other is that of a node.
  void publish(const StatusSummary& summary, std::string_view lines);
  /// Throws StoreError if a driver on another host took this one for dead, or the directory is
  /// gone.
  void check() const;
  /// Renames the directory, and returns its new path. The lock is of no further use.
  /// Throws SystemError.
  std::string move_aside();

 private:
  void acquire(Seconds deadline);
  bool write_file();
  [[nodiscard]] bool was_replaced() const;
  bool beat();

  SweepPaths paths_;
  bool safe_mode_ = false;
  std::optional<os::FileLock> file_lock_;
  os::Fd file_;
  std::string file_identity_;
  mutable Seconds checked_at_ = 0;
  std::size_t size_ = 4096;
  Table identity_;
  std::mutex mutex_;
  Value summary_;
  std::string lines_;
  std::atomic<bool> replaced_ = false;
  std::atomic<Seconds> beaten_at_ = 0;  // The owner file was still ours then.
  std::optional<os::BackgroundTask> heartbeat_;
};

}  // namespace winnow::store
