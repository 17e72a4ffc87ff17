// This keeps a write-ahead log durable and short, without making commits wait for the disk. It is
// private to store/.
//
// A commit reaches the kernel at once, and so survives any process. Within a second a thread syncs
// the log and copies it into the database, which makes it survive a power cut. The log can start
// over only when all of it is copied, which under steady writes that thread never achieves; so once
// the log is long, the writer copies the small rest itself.
#pragma once

#include <atomic>
#include <string>

#include "base/units.h"
#include "os/background_task.h"
#include "store/database.h"

namespace winnow::store {

class WalCheckpointer {
 public:
  /// `writer` must be in WAL mode, and must outlive the checkpointer.
  WalCheckpointer(Database& writer, const std::string& path, Bytes longest_log);
  ~WalCheckpointer();
  WalCheckpointer(const WalCheckpointer&) = delete;
  WalCheckpointer& operator=(const WalCheckpointer&) = delete;

  /// Truncates the log, as far as readers allow.
  void empty_log();

 private:
  void on_commit(int frames);
  bool copy_log();

  Database& writer_;
  Database copier_;
  Database reader_;
  std::int64_t most_frames_;
  std::atomic<bool> just_copied_ = false;
  os::BackgroundTask task_;
};

}  // namespace winnow::store
