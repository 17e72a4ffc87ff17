#include "store/wal_checkpointer.h"

#include <sqlite3.h>

#include <atomic>
#include <semaphore>
#include <thread>

#include "support/checks.h"
#include "support/scratch.h"

namespace winnow::store {
namespace {

// Holds the first other thread that reaches xUnfetch in a checkpoint. SQLite calls that after it
// has read the log's header and before it has looked at how much is copied, which is where its race
// is.
class PausingVfs {
 public:
  PausingVfs() : real_(sqlite3_vfs_find(nullptr)), vfs_(*real_) {
    self = this;
    vfs_.zName = "pausing";
    vfs_.xOpen = open;
    sqlite3_vfs_register(&vfs_, 1);
  }
  ~PausingVfs() {
    sqlite3_vfs_unregister(&vfs_);
    sqlite3_vfs_register(real_, 1);
  }
  PausingVfs(const PausingVfs&) = delete;
  PausingVfs& operator=(const PausingVfs&) = delete;

  std::binary_semaphore paused{0};
  std::binary_semaphore resumed{0};

 private:
  static int open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* out) {
    const int code = self->real_->xOpen(self->real_, name, file, flags, out);
    if (code != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0 ||
        (flags & SQLITE_OPEN_READONLY) != 0)
      return code;
    self->real_methods_ = file->pMethods;
    self->methods_ = *file->pMethods;
    self->methods_.xUnfetch = unfetch;
    file->pMethods = &self->methods_;
    return code;
  }

  static int unfetch(sqlite3_file* file, sqlite3_int64 offset, void* page) {
    if (std::this_thread::get_id() != self->main_ && !self->has_paused_.exchange(true)) {
      self->paused.release();
      self->resumed.acquire();
    }
    return self->real_methods_->xUnfetch(file, offset, page);
  }

  static inline PausingVfs* self = nullptr;
  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
  const sqlite3_io_methods* real_methods_ = nullptr;
  sqlite3_io_methods methods_{};
  std::thread::id main_ = std::this_thread::get_id();
  std::atomic<bool> has_paused_ = false;
};

TEST(WalCheckpointer, ACommitThatRestartsTheLogDuringACheckpointIsKept) {
  const test::Scratch scratch;
  const std::string path = scratch.path() + "/test.db";
  PausingVfs vfs;
  {
    Database writer(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    writer.execute("PRAGMA journal_mode = WAL; CREATE TABLE early(x); CREATE TABLE late(x)");
    const auto fill = [&](std::int64_t pages) {
      writer.run(
          "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
          "INSERT INTO early SELECT zeroblob(4000) FROM n",
          pages);
    };
    {
      const WalCheckpointer checkpoints(writer, path, kGiB);
      fill(50);
      writer.execute("PRAGMA wal_checkpoint");
      vfs.paused.acquire();
      writer.execute("INSERT INTO late VALUES (1)");
      vfs.resumed.release();
    }
    fill(100);
  }
  Database reader(path, SQLite::OPEN_READWRITE);
  EXPECT_EQ(reader.value("PRAGMA integrity_check"), Value("ok"));
  EXPECT_EQ(reader.integer("SELECT count(*) FROM late"), 1);
  EXPECT_EQ(reader.integer("SELECT count(*) FROM early"), 150);
}

}  // namespace
}  // namespace winnow::store
