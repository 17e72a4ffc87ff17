#include "store/schema.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "model/race.h"
#include "os/disk.h"
#include "os/files.h"
#include "store/old_secrets.h"

namespace winnow::store {
namespace {

constexpr std::int64_t kApplicationId = 0x576E6E77;  // The bytes spell "Wnnw".
constexpr std::int64_t kFirstWithoutSecrets = 3;
// Pages are small because every trial costs a commit, and a commit writes whole pages.
constexpr Bytes kPageSize = 1024;

// Ids have no gaps, since rows are never deleted. So the last id is also a count.
// _config and _trial gain a column for each parameter and metric; see columns.h.
constexpr const char* kTables = R"(
CREATE TABLE _run(
  id INTEGER PRIMARY KEY, started_at REAL NOT NULL, finished_at REAL, exit_code INTEGER,
  spent_s REAL NOT NULL DEFAULT 0,  -- counts against search.time
  search TEXT,  -- equal between runs that can use each other's cursors
  host TEXT, version TEXT, git_commit TEXT,
  facts TEXT NOT NULL,  -- JSON: what the next run is compared with
  definition TEXT,
  code_version TEXT,  -- NULL where the sweep states a workdir
  saved_sweep TEXT,  -- see run/saved_sweep.h
  summary TEXT);  -- its last line, for `winnow wait`

CREATE TABLE _config(
  id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE,
  in_space INTEGER NOT NULL DEFAULT 1,
  discarded INTEGER NOT NULL DEFAULT 0,  -- all its trials are
  completed INTEGER NOT NULL DEFAULT 0, objective REAL, objective_std REAL,
  score REAL,  -- the objective, negated if higher is better
  is_baseline INTEGER NOT NULL DEFAULT 0,
  added TEXT,  -- by `winnow add`: a JSON array of the names whose values lay outside their ranges
  trials TEXT NOT NULL,  -- a JSON array of ids; an index on _trial would cost each commit a page
  params TEXT NOT NULL);
CREATE INDEX _config_by_score ON _config(score) WHERE score IS NOT NULL AND in_space;
CREATE INDEX _config_baseline ON _config(id) WHERE is_baseline;
CREATE INDEX _config_added ON _config(id) WHERE added IS NOT NULL;
CREATE INDEX _config_unbudgeted ON _config(id) WHERE discarded OR NOT in_space;

CREATE TABLE _trial(
  id INTEGER PRIMARY KEY, config_id INTEGER NOT NULL, repeat INTEGER NOT NULL DEFAULT 1,
  state TEXT NOT NULL, reason TEXT, detail TEXT,
  shelved INTEGER NOT NULL DEFAULT 0,  -- cancelled by an edit, which another may undo
  attempts INTEGER NOT NULL DEFAULT 0,
  failures INTEGER NOT NULL DEFAULT 0,  -- count against limits.retries
  losses INTEGER NOT NULL DEFAULT 0,  -- of its remote node, without notice
  stalls INTEGER NOT NULL DEFAULT 0,  -- whole time limits in a row that got it no further
  furthest_step REAL,
  steps_run REAL,  -- by all its attempts; NULL without early stopping
  starts_over INTEGER NOT NULL DEFAULT 0,  -- until an attempt is known to have done so
  runs_alone INTEGER NOT NULL DEFAULT 0,  -- as Alone in model/records.h
  run_id INTEGER NOT NULL, cursor TEXT NOT NULL,
  node TEXT, started_at REAL, finished_at REAL, duration_s REAL,
  objective REAL,  -- the first; each objective's value is also in its metric's column
  metrics TEXT NOT NULL DEFAULT '{}');
CREATE INDEX _trial_by_state ON _trial(state) WHERE state <> 'completed';

CREATE TABLE _attempt(
  trial_id INTEGER NOT NULL, attempt INTEGER NOT NULL, run_id INTEGER NOT NULL,
  outcome TEXT NOT NULL, detail TEXT, exit_code INTEGER, signal INTEGER,
  node TEXT NOT NULL, cpus TEXT NOT NULL DEFAULT '[]', gpus TEXT NOT NULL,
  started_at REAL NOT NULL, finished_at REAL, cpu_s REAL, max_rss_bytes INTEGER,
  seed INTEGER NOT NULL, command TEXT NOT NULL,
  workdir TEXT,  -- NULL for the folder in its run's facts
  variables TEXT,  -- JSON: what [env] gave it
  starts_over INTEGER NOT NULL DEFAULT 0,  -- earlier attempts do not count
  code_version TEXT,  -- NULL for its run's
  max_gpu_memory_bytes INTEGER, gpu_utilization REAL,
  duration_s REAL, node_vanished INTEGER NOT NULL DEFAULT 0,  -- what it added to its trial's
  sent_at REAL,  -- NULL unless it was sent ahead; until it begins, its outcome is 'waiting'
  PRIMARY KEY(trial_id, attempt)) WITHOUT ROWID;

CREATE TABLE _worker(
  trial_id INTEGER NOT NULL, attempt INTEGER NOT NULL, rank INTEGER NOT NULL,
  outcome TEXT NOT NULL, exit_code INTEGER, signal INTEGER,
  node TEXT NOT NULL, cpus TEXT NOT NULL DEFAULT '[]', gpus TEXT NOT NULL,
  started_at REAL NOT NULL, finished_at REAL, cpu_s REAL, max_rss_bytes INTEGER,
  command TEXT NOT NULL, log TEXT NOT NULL,
  UNIQUE(trial_id, attempt, rank));

CREATE TABLE _point(
  trial_id INTEGER NOT NULL, name TEXT NOT NULL, attempt INTEGER NOT NULL,
  ordinal INTEGER NOT NULL, step NUMERIC NOT NULL, value REAL, at REAL NOT NULL,
  kind INTEGER NOT NULL DEFAULT 1,  -- a LineKind
  PRIMARY KEY(trial_id, name, attempt, ordinal)) WITHOUT ROWID;

CREATE TABLE _column(
  id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, label TEXT NOT NULL);

-- model/project_files.h explains these two.
CREATE TABLE _read(
  path TEXT PRIMARY KEY, digest TEXT NOT NULL, origin INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE _overwrite(path TEXT PRIMARY KEY, since_ns INTEGER NOT NULL) WITHOUT ROWID;
)";

// The views are what users may rely on. These two are made once: `results` is replaced whenever it
// gains a column.
constexpr const char* kFixedViews = R"(
CREATE VIEW results AS SELECT id, state, objective, duration_s FROM _trial;
CREATE VIEW metrics AS SELECT trial_id, attempt, step, name, value, at FROM _point;
)";

// These are made anew after a migration.
constexpr const char* kViews = R"(
DROP VIEW IF EXISTS _baseline;
CREATE VIEW _baseline AS
SELECT (SELECT objective FROM _config WHERE is_baseline) AS objective,
       (SELECT iif(json_extract(facts, '$.objectives[0].goal') = 'max', -1, 1) FROM _run
        ORDER BY id DESC LIMIT 1) AS sign;

DROP VIEW IF EXISTS trials;
CREATE VIEW trials AS
SELECT t.id, t.state, t.reason, c.params, t.metrics, t.objective, t.config_id, t.repeat,
       t.attempts, t.node, t.started_at, t.finished_at, t.duration_s, 'trials/' || t.id AS dir,
       c.in_space,
       (SELECT coalesce(a.code_version, r.code_version) FROM _attempt a JOIN _run r ON r.id = a.run_id
        WHERE a.trial_id = t.id AND a.attempt = t.attempts) AS code_version,
       c.is_baseline,
       iif(t.repeat > 10000, NULL,
           (SELECT objective * sign FROM _baseline) - t.objective * (SELECT sign FROM _baseline)) AS gain,
       t.repeat > 10000 AS confirms, t.steps_run
FROM _trial t LEFT JOIN _config c ON c.id = t.config_id;

DROP VIEW IF EXISTS configs;
CREATE VIEW configs AS
SELECT id, params, completed, objective, objective_std, in_space, is_baseline,
       (SELECT objective * sign FROM _baseline) - c.objective * (SELECT sign FROM _baseline) AS gain,
       score IS NOT NULL AND in_space AS ranks, added IS NOT NULL AS is_added
FROM _config c;

DROP VIEW IF EXISTS attempts;
CREATE VIEW attempts AS
SELECT trial_id, attempt, run_id, outcome, exit_code, signal, node, cpus, gpus, command,
       started_at, finished_at, cpu_s, max_rss_bytes,
       'logs/' || trial_id || '-' || attempt || '.log' AS log,
       coalesce(code_version, (SELECT r.code_version FROM _run r WHERE r.id = run_id)) AS code_version,
       max_gpu_memory_bytes, gpu_utilization
FROM _attempt WHERE outcome <> 'waiting';

DROP VIEW IF EXISTS workers;
CREATE VIEW workers AS
SELECT w.trial_id, w.attempt, w.rank, a.run_id, w.outcome, w.exit_code, w.signal, w.node, w.cpus,
       w.gpus, w.command, w.started_at, w.finished_at, w.cpu_s, w.max_rss_bytes, w.log
FROM _worker w JOIN _attempt a USING (trial_id, attempt);

DROP VIEW IF EXISTS runs;
CREATE VIEW runs AS
SELECT id, started_at, finished_at, exit_code, host, version, git_commit, definition, code_version
FROM _run;
)";

// The first migration leads from format 1 to 2, and so on.
constexpr auto kMigrations = std::to_array<const char*>({
    "ALTER TABLE _trial ADD COLUMN losses INTEGER NOT NULL DEFAULT 0",
    R"(
ALTER TABLE _trial ADD COLUMN stalls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _trial ADD COLUMN furthest_step REAL;
ALTER TABLE _trial ADD COLUMN starts_over INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _attempt ADD COLUMN starts_over INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _point ADD COLUMN kind INTEGER NOT NULL DEFAULT 1;
DROP INDEX _config_by_score;
CREATE INDEX _config_by_score ON _config(score) WHERE score IS NOT NULL AND in_space;
ALTER TABLE _run ADD COLUMN code_version TEXT;
ALTER TABLE _attempt ADD COLUMN code_version TEXT;
ALTER TABLE _attempt ADD COLUMN max_gpu_memory_bytes INTEGER;
ALTER TABLE _attempt ADD COLUMN gpu_utilization REAL;
ALTER TABLE _run ADD COLUMN saved_sweep TEXT;
ALTER TABLE _config ADD COLUMN is_baseline INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _config ADD COLUMN added TEXT;
ALTER TABLE _attempt ADD COLUMN duration_s REAL;
ALTER TABLE _attempt ADD COLUMN node_vanished INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _attempt ADD COLUMN sent_at REAL;
ALTER TABLE _run ADD COLUMN summary TEXT;
CREATE INDEX _config_baseline ON _config(id) WHERE is_baseline;
CREATE INDEX _config_added ON _config(id) WHERE added IS NOT NULL;
ALTER TABLE _trial ADD COLUMN steps_run REAL;
ALTER TABLE _trial ADD COLUMN runs_alone INTEGER NOT NULL DEFAULT 0;
CREATE TABLE _read(
  path TEXT PRIMARY KEY, digest TEXT NOT NULL, origin INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE _overwrite(path TEXT PRIMARY KEY, since_ns INTEGER NOT NULL) WITHOUT ROWID;
)",
});
static_assert(kFirstFreshRepeat == 10'001, "the view of trials has this number too");
static_assert(std::ssize(kMigrations) == kFormat - 1);

void check_format(Database& database, const std::string& path) {
  const std::string shown = os::shown(path);
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw StoreError(shown + " is not a winnow database: another program made this SQLite file");
  }
  const std::int64_t format = database.integer("PRAGMA user_version");
  if (format > kFormat) {
    throw StoreError(fmt::format(
        "{} was written by a newer winnow, in format {}; this one reads up to format {}, so "
        "upgrade it",
        shown, format, kFormat));
  }
  if (format < 1) throw_damaged(path, "it has no format version");
  if (os::file_size(path).value_or(0) % database.integer("PRAGMA page_size") != 0) {
    throw_damaged(path, "it is truncated");
  }
}

std::unique_ptr<Database> open_checked(const std::string& path, int flags,
                                       std::string_view options = "") {
  auto database = std::make_unique<Database>(path, flags, options);
  // Where shared memory is not available, this keeps the write-ahead log's index in private memory.
  if (options.starts_with("vfs=")) database->execute("PRAGMA locking_mode = EXCLUSIVE");
  check_format(*database, path);
  if (database->integer("PRAGMA user_version") < kFirstWithoutSecrets) hide_old_secrets(*database);
  return database;
}

}  // namespace

void create_database(const SweepPaths& paths) {
  const std::string temporary = paths.database() + ".new";
  os::remove_file(temporary);
  {
    Database database(temporary, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    database.execute(fmt::format(
        "PRAGMA page_size = {}; PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = {};"
        "PRAGMA user_version = {}; {} {} {} COMMIT",
        kPageSize, kApplicationId, kFormat, kTables, kFixedViews, kViews));
  }
  if (!os::rename_file(temporary, paths.database())) {
    const std::string why = os::error_text(errno);
    throw StoreError("cannot make " + quote(paths.database()) + ": " + why);
  }
}

std::unique_ptr<Database> open_to_read(const SweepPaths& paths, bool may_recover) {
  const std::string path = paths.database();
  if (os::file_size(path) == 0) throw_damaged(path, "it is empty, perhaps truncated");
  try {
    return open_checked(path, SQLite::OPEN_READONLY);
  } catch (const SQLite::Exception& error) {
    if (error.getExtendedErrorCode() == SQLITE_READONLY_ROLLBACK) {
      if (!may_recover) throw;
      return open_checked(path, SQLite::OPEN_READWRITE);
    }
    // The database was left in WAL mode, and the files that readers share cannot be made: the
    // folder is read-only or the disk is full. Then no driver can be using it either.
    const int code = error.getErrorCode() & 0xFF;
    if (code != SQLITE_CANTOPEN && code != SQLITE_READONLY && code != SQLITE_IOERR) throw;
  }
  const bool has_log = os::file_size(path + "-wal") > 0;
  return open_checked(path, SQLite::OPEN_READONLY, has_log ? "vfs=unix-none" : "immutable=1");
}

void migrate(Database& database) {
  const std::int64_t format = database.integer("PRAGMA user_version");
  if (format == kFormat) return;
  // This comes first, so that it is done again if the run is killed before the format changes.
  if (format < kFirstWithoutSecrets) {
    database.transact("BEGIN EXCLUSIVE", [&] { remove_old_secrets(database); });
    database.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  }
  database.transact("BEGIN EXCLUSIVE", [&] {
    for (const char* step : std::span(kMigrations).subspan(static_cast<std::size_t>(format - 1))) {
      database.execute(step);
    }
    database.execute(kViews);
    database.execute(fmt::format("PRAGMA user_version = {}", kFormat));
  });
}

std::string column_since(Database& database, std::int64_t format, const std::string& name,
                         const std::string& otherwise) {
  return database.integer("PRAGMA user_version") >= format ? name : otherwise;
}

void check_pages(Database& database, const SweepPaths& paths) {
  if (os::file_size(paths.database()) > 16 * kMiB) return;
  if (database.value("PRAGMA quick_check(1)") != "ok") {
    throw_damaged(paths.database(), "it is truncated or partly overwritten");
  }
}

}  // namespace winnow::store
