#include "store/wal_checkpointer.h"

#include <fmt/core.h>
#include <sqlite3.h>

namespace winnow::store {
namespace {

constexpr Seconds kDelay = 0.8;

// Returns whether all of the log is now in the database. A failure loses nothing from the log.
bool checkpoint(Database& database, int mode) {
  int frames = 0;
  int copied = 0;
  return sqlite3_wal_checkpoint_v2(database.connection().getHandle(), nullptr, mode, &frames,
                                   &copied) == SQLITE_OK &&
         frames == copied;
}

}  // namespace

WalCheckpointer::WalCheckpointer(Database& writer, const std::string& path, Bytes longest_log)
    : writer_(writer),
      copier_(path, SQLite::OPEN_READWRITE),
      reader_(path, SQLite::OPEN_READONLY),
      most_frames_(longest_log / writer.integer("PRAGMA page_size")),
      task_(kDelay, [this] { return copy_log(); }) {
  copier_.execute("PRAGMA synchronous = NORMAL; PRAGMA user_version");  // A read opens the log.
  writer_.execute(fmt::format("PRAGMA journal_size_limit = {}", 2 * longest_log));
  const auto hook = [](void* self, sqlite3* /*connection*/, const char* /*schema*/, int frames) {
    static_cast<WalCheckpointer*>(self)->on_commit(frames);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer_.connection().getHandle(), hook, this);
}

WalCheckpointer::~WalCheckpointer() {
  sqlite3_wal_hook(writer_.connection().getHandle(), nullptr, nullptr);
}

void WalCheckpointer::empty_log() {
  checkpoint(writer_, SQLITE_CHECKPOINT_TRUNCATE);
}

void WalCheckpointer::on_commit(int frames) {
  if (just_copied_.exchange(false) && frames > most_frames_) {
    checkpoint(writer_, SQLITE_CHECKPOINT_PASSIVE);
  }
  task_.request();
}

// Up to 3.51.2, SQLite loses commits if the log starts over while a checkpoint is starting
// (sqlite.org/wal.html#the_wal_reset_bug). An open read transaction rules that out. If it reads
// from the log, the log cannot start over. If it does not, the checkpoint cannot copy or record
// anything.
bool WalCheckpointer::copy_log() {
  SQLite::Database& reader = reader_.connection();
  const bool whole = reader.tryExec("BEGIN; PRAGMA user_version") == SQLITE_OK &&
                     checkpoint(copier_, SQLITE_CHECKPOINT_PASSIVE);
  reader.tryExec("ROLLBACK");
  just_copied_ = true;
  return !whole;
}

}  // namespace winnow::store
