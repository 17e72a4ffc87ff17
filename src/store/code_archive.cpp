#include "store/code_archive.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "model/trial_store.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "store/database.h"

namespace winnow::store {
namespace {

constexpr int kBusyMilliseconds = 10'000;
constexpr const char* kTables = R"(
CREATE TABLE IF NOT EXISTS version(name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS file(
  version TEXT NOT NULL, path TEXT NOT NULL, permissions INTEGER NOT NULL,
  digest TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY(version, path)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS content(digest TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
)";

template <class Work>
auto waiting(const std::string& path, Work work) {
  try {
    return guarded(path, work);
  } catch (const StoreLocked&) {
    throw StoreError(os::shown(path) + " is locked by another program");
  }
}

bool has_version(Database& database, const std::string& version) {
  return !database.value("SELECT 1 FROM version WHERE name = ?", version).is_null();
}

// Others may read the archive only if they may read all that is in it.
void restrict_to_owner(const std::string& path) {
  const auto status = os::entry_status(path);
  std::ignore = status && os::set_mode_and_time(os::open_to_read(path), 0600, status->modified_ns);
}

}  // namespace

void store_code(const SweepPaths& paths, const std::string& version,
                std::span<const SourceFile> files, const ContentToStore& content_of) {
  const auto is_private = [](const SourceFile& file) {
    return file.target.empty() && (file.permissions & 0044) == 0;
  };
  os::create_new_file(paths.code());
  if (std::ranges::any_of(files, is_private)) restrict_to_owner(paths.code());
  waiting(paths.code(), [&] {
    Database database(paths.code(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    database.connection().setBusyTimeout(kBusyMilliseconds);
    database.transact("BEGIN IMMEDIATE", [&] {
      database.execute(kTables);
      if (has_version(database, version)) return;
      database.run("INSERT INTO version VALUES (?)", version);
      for (const SourceFile& file : files) {
        database.run("INSERT INTO file VALUES (?, ?, ?, ?, ?)", version, file.path,
                     file.permissions, file.digest, file.target);
        if (file.digest.empty() ||
            !database.value("SELECT 1 FROM content WHERE digest = ?", file.digest).is_null())
          continue;
        if (const auto content = content_of(file)) {
          database.run("INSERT INTO content VALUES (?, CAST(? AS BLOB))", file.digest,
                       std::string(*content));
        }
      }
    });
  });
}

CodeArchive::CodeArchive(const SweepPaths& paths) : path_(paths.code()) {
  if (os::file_size(path_).value_or(0) == 0) return;
  waiting(path_, [&] {
    // SQLite falls back on reading alone. With leave to write, it can undo a killed run's commit.
    database_ = std::make_unique<Database>(path_, SQLite::OPEN_READWRITE);
    database_->connection().setBusyTimeout(kBusyMilliseconds);
    if (database_->integer("SELECT count(*) FROM sqlite_schema") == 0) database_.reset();
  });
}

CodeArchive::~CodeArchive() = default;

std::optional<std::vector<SourceFile>> CodeArchive::files_of(const std::string& version) {
  return waiting(path_, [&]() -> std::optional<std::vector<SourceFile>> {
    if (!database_ || !has_version(*database_, version)) return std::nullopt;
    std::vector<SourceFile> files;
    for (Query row = database_->query(
             "SELECT path, permissions, digest, target FROM file WHERE version = ?", version);
         row.next();)
      files.push_back({row.text(0), row.integer(1), row.text(2), row.text(3)});
    return files;
  });
}

std::optional<std::string> CodeArchive::content_of(const std::string& digest) {
  return waiting(path_, [&]() -> std::optional<std::string> {
    if (!database_) return std::nullopt;
    Query row = database_->query("SELECT bytes FROM content WHERE digest = ?", digest);
    return row.next() ? std::optional(row.text(0)) : std::nullopt;
  });
}

}  // namespace winnow::store
