#include "store/writer.h"

#include <sqlite3.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/secrets.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "store/history.h"
#include "store/queries.h"
#include "store/ranking.h"
#include "store/recorder.h"
#include "store/schema.h"
#include "store/wal_checkpointer.h"

namespace winnow::store {
namespace {

constexpr Bytes kReserve = 64 * kKiB;
constexpr Bytes kLongestLog = 16 * kMiB;

// New trials would take the old ones' folders for their own.
void check_no_orphans(const SweepPaths& paths) {
  if (os::list_folder(paths.trials()).empty() && !os::exists(paths.database() + "-wal")) return;
  throw StoreError(os::shown(paths.folder) +
                   " holds trials but no sweep.db; restore that file, or start anew with --fresh");
}

}  // namespace

Writer::Writer(const SweepLock& lock) : lock_(lock), path_(lock.paths().database()) {
  guarded(path_, [this] { open(); });
}

void Writer::open() {
  const SweepPaths& paths = lock_.paths();
  if (os::exists(path_)) {
    check_pages(*open_to_read(paths, true), paths);
  } else {
    check_no_orphans(paths);
    create_database(paths);
  }
  database_ = std::make_unique<Database>(path_, SQLite::OPEN_READWRITE);
  database_->execute("PRAGMA cache_size = -32000; PRAGMA secure_delete = OFF");
  if (lock_.safe_mode()) {
    database_->execute("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL");
  } else {
    database_->execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    const Bytes room = os::free_space(paths.folder).value_or(kGiB);
    checkpointer_ =
        std::make_unique<WalCheckpointer>(*database_, path_, std::min(kLongestLog, room / 8));
  }
  migrate(*database_);
  metadata_ = read_metadata(*database_).value_or(RunMetadata());
}

Writer::~Writer() {
  use_reserve();
  checkpointer_.reset();
  database_->connection().tryExec("PRAGMA journal_mode = DELETE");
}

template <class Work>
void Writer::write(Work work) {
  lock_.check();
  const auto attempt = [&] {
    try {
      // With a rollback journal, a reader would otherwise refuse only the finished commit.
      database_->transact(lock_.safe_mode() ? "BEGIN EXCLUSIVE" : "BEGIN IMMEDIATE", [&] {
        if (!recorder_) recorder_ = std::make_unique<Recorder>(*database_, run_, metadata_);
        if (!has_written_) recorder_->close_open_attempts();
        work(*recorder_);
      });
      has_written_ = true;
    } catch (...) {
      recorder_.reset();
      throw;
    }
  };
  guarded(path_, [&] {
    try {
      attempt();
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() != SQLITE_FULL || !checkpointer_) throw;
      checkpointer_->empty_log();
      attempt();
    }
  });
}

ResumeState Writer::begin_run(const ResumeRequest& request, const ResumePlan& plan,
                              const Invocation& invocation) {
  const SweepPaths& paths = lock_.paths();
  if (!os::preallocate(paths.reserve(), kReserve)) throw_full(path_);
  try {
    // A directory that also holds the user's own files must not hide those from git.
    if (!os::exists(paths.ignore_file()) &&
        std::ranges::all_of(os::list_folder(paths.folder), SweepPaths::owns))
      os::write_file(paths.ignore_file(), "*\n");
    os::make_folder(paths.logs());
    os::make_folder(paths.trials());
  } catch (const SystemError& error) {
    throw StoreError(error.what());
  }
  ResumeState resume_state = plan.resume_state;
  const RunId earlier_run = run_;
  const RunMetadata earlier_metadata = std::exchange(metadata_, request.metadata);
  metadata_.used_up = resume_state.used_up;
  metadata_.is_over =
      resume_state.is_over && resume_state.counts[State::kQueued] == resume_state.parked;
  if (resume_state.last_config == ConfigId()) keys_.emplace();
  const auto record = [&](Recorder& recorder) {
    recorder.resume(plan, invocation.started_at);
    database_->run("UPDATE _run SET finished_at = ?1, spent_s = ?1 - started_at WHERE id = ?2",
                   invocation.started_at, earlier_run);
    database_->run(
        "INSERT INTO _run(id, started_at, search, host, version, git_commit, facts, definition, "
        "code_version, saved_sweep) VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?)",
        run_, invocation.started_at, request.search, os::host_name(), invocation.version,
        invocation.git_commit, metadata_.json(), to_json(hide_secrets_in(invocation.definition)),
        metadata_.code_version, metadata_.race ? Value() : Value(to_json(invocation.saved_sweep)));
    if (!plan.reread && !plan.reranks && plan.restarts.empty()) return;
    resume_state = plan_resume(*database_, {.space = request.space,
                                            .metadata = request.metadata,
                                            .search = request.search,
                                            .live = request.live})
                       .resume_state;
  };
  recorder_.reset();
  try {
    run_ = {guarded(path_, [&] { return database_->integer("SELECT max(id) FROM _run"); }) + 1};
    write(record);
  } catch (...) {
    run_ = earlier_run;
    metadata_ = earlier_metadata;
    throw;
  }
  return resume_state;
}

void Writer::revise(const ResumePlan& plan, Seconds now) {
  write([&](Recorder& recorder) { recorder.resume(plan, now); });
}

void Writer::end_run(int exit_code, const std::string& summary, Seconds now) {
  use_reserve();
  write([&](Recorder& /*recorder*/) {
    database_->run(
        "UPDATE _run SET finished_at = ?, exit_code = ?, summary = ? "
        "WHERE id = (SELECT max(id) FROM _run)",
        now, std::int64_t{exit_code}, summary);
  });
}

AddedTrial Writer::add(const space::Addition& addition) {
  const Digest key = space::key_of(addition.params);
  if (keys_) keys_->add(key);
  AddedTrial added;
  write([&](Recorder& recorder) {
    const auto known = find_config(*database_, key);
    const ConfigId config =
        known ? known->id : ConfigId{database_->integer("SELECT max(id) FROM _config") + 1};
    if (known && !known->discarded) {
      const PastConfig past = read_past(*database_, config, metadata_.objectives);
      added = {past.trials.at(0).trial, past.trials.at(0).state, !past.in_space};
      if (past.in_space) return;
    } else {
      const std::int64_t last = database_->integer("SELECT max(id) FROM _trial");
      added = {{last + 1}};
      recorder(TrialAdmitted{added.trial, config, key, addition.params, ""});
      // The search goes on from where the last trial has left it.
      database_->run(
          "UPDATE _trial SET (run_id, cursor) = (SELECT run_id, cursor FROM _trial WHERE id = ?1) "
          "WHERE id = ?1 + 1 AND ?1 > 0",
          last);
    }
    database_->run("UPDATE _config SET added = ?, in_space = 1 WHERE id = ?",
                   to_json(addition.outside), config);
    database_->run(
        "UPDATE _run SET facts = json_set(facts, '$.is_over', json('false')) "
        "WHERE id = (SELECT max(id) FROM _run)");
  });
  return added;
}

void Writer::discard(std::span<const TrialId> trials) {
  write([&](Recorder& recorder) { recorder.discard(trials); });
}

std::optional<UnfinishedAttempt> Writer::find_unfinished(TrialId trial) {
  // Only an attempt's last message gives its CPU time.
  Query last = database_->query(
      "SELECT attempt, cpu_s FROM _attempt WHERE trial_id = ? ORDER BY attempt DESC LIMIT 1",
      trial);
  if (!last.next() || !last[1].is_null()) return std::nullopt;
  UnfinishedAttempt unfinished{{trial, last.integer(0)}, {}};
  Query points = database_->query(
      "SELECT name, max(ordinal), step, value, kind FROM _point WHERE trial_id = ? AND attempt = ? "
      "GROUP BY name",
      trial, unfinished.id.number);
  while (points.next()) {
    unfinished.last_points.push_back(
        {points.text(0), points.integer(1), points[2].number().value_or(0),
         points[3].number().value_or(NAN), static_cast<LineKind>(points.integer(4))});
  }
  return unfinished;
}

std::optional<KnownConfig> Writer::find(const Digest& key) {
  if (keys_ && !keys_->may_have(key)) return std::nullopt;
  return guarded(path_, [&] { return find_config(*database_, key); });
}

std::optional<QueuedTrial> Writer::next_queued(TrialId after) {
  return guarded(path_, [&]() -> std::optional<QueuedTrial> {
    Query row = database_->query(
        "SELECT t.id, attempts, failures, losses, params, config_id, repeat, stalls, "
        "furthest_step, "
        "(SELECT outcome IN ('interrupted', 'lost') FROM _attempt "
        "WHERE trial_id = t.id AND attempt = t.attempts), "
        "starts_over AND NOT EXISTS (SELECT 1 FROM _point WHERE trial_id = t.id), runs_alone, "
        "(SELECT outcome = 'pruned' FROM _attempt WHERE trial_id = t.id AND attempt = t.attempts) "
        "FROM _trial t JOIN _config c ON c.id = config_id "
        "WHERE state <> 'completed' AND state = 'queued' AND t.id > ? AND (repeat >= ?) = ? "
        "AND (added IS NOT NULL OR NOT ?) ORDER BY t.id LIMIT 1",
        after, kFirstFreshRepeat, metadata_.race.has_value(), metadata_.only_added);
    if (!row.next()) return std::nullopt;
    return QueuedTrial{
        {row.integer(0)},
        {row.integer(1), row.integer(2), row.integer(3), row.integer(7), row[8].number(),
         row.integer(9) != 0, row.integer(10) != 0, static_cast<Alone>(row.integer(11)),
         row.integer(12) != 0 && row.integer(10) == 0},
        row.json(4).or_empty<Table>(),
        {row.integer(5)},
        row.integer(6)};
  });
}

EarlierReports Writer::earlier_reports(TrialId trial) {
  return guarded(path_, [&] {
    EarlierReports reports;
    if (Query row = database_->query("SELECT metrics FROM _trial WHERE id = ?", trial);
        row.next()) {
      reports.latest = row.json(0).or_empty<Table>();
      for (const auto& entry : reports.latest) reports.names.push_back(entry.first);
    }
    reports.objectives = read_objectives(*database_, trial, metadata_.objectives);
    reports.unfinished = find_unfinished(trial);
    return reports;
  });
}

std::optional<LostAttempt> Writer::find_lost(AttemptId attempt) {
  const auto [trial, number] = attempt;
  auto queued = next_queued({trial.value - 1});
  if (!queued || queued->id != trial || queued->past.attempts != number) return std::nullopt;
  LostAttempt lost{std::move(*queued), earlier_reports(trial)};
  return guarded(path_, [&]() -> std::optional<LostAttempt> {
    // A trial that has been told to start over since has no use for an attempt that did not.
    Query row = database_->query(
        "SELECT a.started_at, node_vanished, a.starts_over, "
        "(SELECT outcome FROM _attempt WHERE trial_id = ?1 AND attempt = ?2 - 1), "
        "coalesce(sent_at, a.started_at) "
        "FROM _attempt a JOIN _trial t ON t.id = trial_id WHERE trial_id = ?1 AND attempt = ?2 AND "
        "outcome IN ('lost', 'interrupted') AND cpu_s IS NULL AND "
        "(a.starts_over OR ?2 = 1 OR NOT t.starts_over)",
        trial, number);
    if (!row.next()) return std::nullopt;
    lost.started_at = row[0].number().value_or(0);
    lost.sent_at = row[4].number().value_or(0);
    AttemptCounts& past = lost.trial.past;
    --past.attempts;
    past.losses -= row.integer(1);
    past.starts_over = row.integer(2) != 0;
    past.was_cut_short = row[3] == "interrupted" || row[3] == "lost";
    past.was_paused = row[3] == "pruned" && !past.starts_over;
    std::erase_if(lost.earlier.objectives, [&, own = number](const MetricPoint& point) {
      if (point.attempt == own && point.name == metadata_.objectives[0].metric)
        lost.reports = point.ordinal;
      return point.attempt == own;
    });
    lost.earlier.unfinished.reset();
    return std::move(lost);
  });
}

PastConfig Writer::recall(ConfigId config) {
  return guarded(path_, [&] {
    return read_past(*database_, config, metadata_.objectives, metadata_.requirement.has_value());
  });
}

std::vector<PastConfig> Writer::history(std::int64_t most, std::size_t with_curves) {
  std::vector<PastConfig> all;
  const auto read_all = [&] {
    all = read_history(*database_, metadata_.objectives, most, with_curves, {},
                       metadata_.requirement.has_value());
  };
  guarded(path_, [&] { database_->transact("BEGIN", read_all); });
  return all;
}

void Writer::commit(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (const auto* admitted = std::get_if<TrialAdmitted>(&change); admitted != nullptr && keys_) {
      keys_->add(admitted->key);
    }
  }
  write([&](Recorder& recorder) { recorder.record(changes); });
}

void Writer::check_room() {
  if (os::free_space(lock_.paths().folder).value_or(kReserve) < kReserve) throw_full(path_);
}

void Writer::use_reserve() {
  os::remove_file(lock_.paths().reserve());
}

}  // namespace winnow::store
