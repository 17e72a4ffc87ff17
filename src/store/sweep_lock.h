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
#include "os/background_task.h"
#include "os/lock.h"
#include "store/sweep_paths.h"

namespace winnow::store {

struct DriverInfo {
  std::string host;
  std::int64_t pid = 0;
  bool safe_mode = false;
  bool elsewhere = false;  // it shares no memory with us, and perhaps no locks
  Value gist;              // null until it has published one

  /// "process 4242 on gpu7".
  [[nodiscard]] std::string text() const;
};

/// The live driver. In the safe mode this may take a few seconds.
std::optional<DriverInfo> find_driver(const SweepPaths& paths);

/// All that the driver last published.
Value read_status(const SweepPaths& paths);

/// Being the sweep's only driver.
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
  /// What `read_status` gives from now on: a JSON object on one line.
  void publish(std::string status);
  /// Throws StoreError if a driver on another host took this one for dead, or the directory is
  /// gone.
  void check() const;
  /// Renames the directory, and returns its new path. The owner is of no further use.
  /// Throws SystemError.
  std::string move_aside();

 private:
  void acquire(Seconds deadline);
  bool write_note();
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
  std::string status_ = "{}";
  std::atomic<bool> replaced_ = false;
  std::optional<os::BackgroundTask> heartbeat_;
};

}  // namespace winnow::store
