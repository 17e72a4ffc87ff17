#include "store/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/number.h"
#include "base/secrets.h"
#include "model/reduction.h"
#include "store/queries.h"
#include "store/ranking.h"

namespace winnow::store {
namespace {

template <class Items>
std::string json_list(const Items& items) {
  return to_json(Value::list_of(items));
}

// An index is a number; a UUID is text.
std::string json_ids(const std::vector<std::string>& ids) {
  List list;
  for (const std::string& id : ids) {
    const auto index = parse_integer(id);
    list.push_back(index ? Value(*index) : Value(id));
  }
  return to_json(list);
}

Value unless_empty(const std::string& text) {
  return text.empty() ? Value() : Value(text);
}

Value unless_empty(const std::vector<std::string>& items) {
  return items.empty() ? Value() : Value::list_of(items);
}

}  // namespace

Recorder::Recorder(Database& database, RunId run, const RunMetadata& metadata)
    : database_(database),
      run_(run),
      metadata_(metadata),
      columns_(database, metadata.objectives) {}

void Recorder::resume(const ResumePlan& plan, Seconds now) {
  columns_.declare(metadata_.params);
  if (plan.replaces_reads) {
    database_.run("DELETE FROM _read");
    for (const FileRead& read : plan.resume_state.reads) (*this)(read);
  }
  for (const ConfigId config : plan.crossing) {
    database_.run("UPDATE _config SET in_space = NOT in_space WHERE id = ?", config);
  }
  if (plan.reread) {
    for_each_stored_trial(database_, metadata_.objectives, [&](const StoredTrial& trial) {
      revise(trial, plan.reread(trial), now);
    });
  }
  for (const auto& [trial, from, to] : plan.moves) {
    if (to == State::kCompleted || to == State::kFailed) continue;  // Its revision did that.
    const bool shelved = to == State::kCancelled;
    database_.run(
        "UPDATE _trial SET state = ?, shelved = ?, detail = ?, finished_at = ?, reason = NULL, "
        "failures = CASE state WHEN 'failed' THEN 0 ELSE failures END, "
        "stalls = CASE state WHEN 'failed' THEN 0 ELSE stalls END, "
        "losses = CASE state WHEN 'failed' THEN 0 ELSE losses END WHERE id = ?",
        to, shelved, shelved ? Value(kOutsideTheSpace) : Value(), shelved ? Value(now) : Value(),
        trial);
  }
  for (const TrialId trial : plan.restarts) start_over(trial);
  if (plan.discards_all) {
    database_.execute(
        "UPDATE _trial SET state = 'discarded', reason = NULL, objective = NULL;"
        "UPDATE _config SET discarded = 1, completed = 0, objective = NULL, objective_std = NULL, "
        "score = NULL;"
        "UPDATE _run SET search = NULL, spent_s = 0");
  } else if (plan.reranks && !metadata_.objectives.empty()) {
    rerank_all();
  }
  database_.run("UPDATE _config SET is_baseline = 0 WHERE is_baseline");
  mark_baseline();
}

void Recorder::mark_baseline() {
  if (!metadata_.baseline) return;
  database_.run("UPDATE _config SET is_baseline = 1 WHERE key = ? AND NOT is_baseline",
                space::key_of(*metadata_.baseline));
}

void Recorder::rerank_all() {
  database_.run("UPDATE _config SET score = CASE WHEN completed >= ? THEN objective * ? END",
                metadata_.repeats, metadata_.objectives[0].loss(1));
  if (!metadata_.requirement) return;
  for (const ConfigId config : best_by_score(database_, INT64_MAX, {true}))
    rank_config(database_, config, metadata_);
}

void Recorder::discard(std::span<const TrialId> trials) {
  for (const TrialId trial : trials) {
    database_.run(
        "UPDATE _trial SET state = 'discarded', reason = NULL, objective = NULL WHERE id = ?",
        trial);
    rank_anew(trial);
  }
  // They lie behind every cursor.
  if (!trials.empty()) database_.run("UPDATE _run SET search = NULL");
  database_.run(
      "UPDATE _run SET spent_s = 0 WHERE NOT EXISTS "
      "(SELECT 1 FROM _trial WHERE state <> 'discarded')");
}

// When it ended is not known, so it gets the last moment at which its driver was known to live.
void Recorder::close_open_attempts() {
  database_.run(
      "UPDATE _trial SET attempts = a.attempt, node = a.node, started_at = a.started_at "
      "FROM _attempt a WHERE state <> 'completed' AND state = 'queued' AND a.trial_id = id "
      "AND a.attempt = attempts + 1 AND a.outcome = 'waiting'");
  database_.run(
      "UPDATE _attempt SET outcome = 'lost', detail = 'its driver was killed', finished_at = "
      "max(started_at, (SELECT r.started_at + r.spent_s FROM _run r WHERE r.id = run_id)) "
      "WHERE (trial_id, attempt) IN "
      "(SELECT id, attempts FROM _trial WHERE state <> 'completed' "
      "AND state IN ('running', 'pruned', 'queued')) AND outcome IN ('running', 'waiting')");
  database_.run(
      "UPDATE _worker SET outcome = 'lost', finished_at = (SELECT a.finished_at FROM _attempt a "
      "WHERE a.trial_id = _worker.trial_id AND a.attempt = _worker.attempt) "
      "WHERE outcome = 'running' AND trial_id IN "
      "(SELECT id FROM _trial WHERE state <> 'completed' AND state IN ('running', 'pruned'))");
}

void Recorder::record(std::span<const Change> changes) {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    // Nearly every trial starts as it is admitted, and then its row need only be written once.
    const auto* admitted = std::get_if<TrialAdmitted>(&changes[i]);
    const auto* started =
        i + 1 < changes.size() ? std::get_if<AttemptStarted>(&changes[i + 1]) : nullptr;
    if (admitted != nullptr && started != nullptr && started->attempt.trial == admitted->trial &&
        !started->is_sent_ahead) {
      add_trial(*admitted, started);
      add_attempt(*started);
      ++i;
    } else {
      std::visit(*this, changes[i]);
    }
  }
}

void Recorder::operator()(const TrialAdmitted& admitted) {
  add_trial(admitted, nullptr);
}

void Recorder::add_trial(const TrialAdmitted& admitted, const AttemptStarted* started) {
  const bool running = started != nullptr;
  columns_.write_config(admitted);
  mark_baseline();
  database_.run(
      "INSERT INTO _trial(id, config_id, repeat, run_id, cursor, state, attempts, node, "
      "started_at) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      admitted.trial, admitted.config, admitted.repeat, run_, admitted.cursor,
      running ? State::kRunning : State::kQueued, running, running ? Value(started->node) : Value(),
      running ? Value(started->at) : Value());
}

void Recorder::operator()(const TrialClosed& closed) {
  database_.run(
      "UPDATE _trial SET state = ?, reason = ?, detail = ?, finished_at = ?, shelved = ? WHERE id "
      "= ?",
      closed.state, closed.reason, closed.detail, closed.at, closed.is_shelved, closed.trial);
  if (closed.reason != Reason::kNoMetric) return;
  database_.run("UPDATE _trial SET objective = NULL WHERE id = ?", closed.trial);
  rank_anew(closed.trial);
}

void Recorder::add_attempt(const AttemptStarted& started) {
  const auto [trial, number] = started.attempt;
  database_.run(
      "INSERT INTO _attempt(trial_id, attempt, run_id, outcome, node, gpus, started_at, command, "
      "workdir, variables, seed, starts_over, code_version, sent_at) "
      "VALUES (?, ?, ?, iif(?, 'waiting', 'running'), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      trial, number, run_, started.is_sent_ahead, started.node, json_ids(started.gpus), started.at,
      json_list(hide_secrets(started.command)),
      started.workdir == metadata_.folder ? Value() : Value(started.workdir),
      unless_empty(started.variables), started.seed, started.starts_over,
      started.code_version == metadata_.code_version ? Value() : unless_empty(started.code_version),
      started.is_sent_ahead ? Value(started.at) : Value());
}

void Recorder::operator()(const AttemptStarted& started) {
  add_attempt(started);
  if (!started.is_sent_ahead) mark_running({started.attempt, started.node, started.at});
}

void Recorder::operator()(const AttemptBegan& began) {
  database_.run(
      "UPDATE _attempt SET outcome = 'running', started_at = ? WHERE trial_id = ? AND attempt = ?",
      began.at, began.attempt.trial, began.attempt.number);
  mark_running(began);
}

void Recorder::mark_running(const AttemptBegan& began) {
  database_.run(
      "UPDATE _trial SET state = 'running', detail = NULL, attempts = ?, node = ?, "
      "started_at = coalesce(started_at, ?) WHERE id = ?",
      began.attempt.number, began.node, began.at, began.attempt.trial);
}

void Recorder::operator()(const AttemptDropped& dropped) {
  database_.run("DELETE FROM _attempt WHERE trial_id = ? AND attempt = ?", dropped.attempt.trial,
                dropped.attempt.number);
}

void Recorder::operator()(const TrialReopened& reopened) {
  database_.run(
      "UPDATE _trial SET state = ?, reason = NULL, finished_at = NULL, "
      "failures = CASE state WHEN 'failed' THEN 0 ELSE failures END WHERE id = ?",
      reopened.state, reopened.trial);
  if (reopened.starts_over) start_over(reopened.trial);
}

void Recorder::start_over(TrialId trial) {
  database_.run("DELETE FROM _point WHERE trial_id = ?", trial);
  database_.run(
      "UPDATE _trial SET starts_over = 1, objective = NULL, stalls = 0, furthest_step = NULL "
      "WHERE id = ?",
      trial);
  columns_.write_metrics({trial, {}, {}});
  rank_anew(trial);
}

void Recorder::operator()(const AttemptRevoked& revoked) {
  const auto [trial, number] = revoked.attempt;
  database_.run(
      "UPDATE _attempt SET outcome = 'interrupted', detail = 'was interrupted' "
      "WHERE trial_id = ? AND attempt = ?",
      trial, number);
  database_.run("UPDATE _worker SET outcome = 'interrupted' WHERE trial_id = ? AND attempt = ?",
                trial, number);
  database_.run(
      "UPDATE _trial SET state = 'queued', reason = NULL, detail = 'was interrupted', "
      "objective = NULL, finished_at = NULL, failures = failures - ? WHERE id = ?",
      revoked.had_failed, trial);
  rank_anew(trial);
}

void Recorder::operator()(const AttemptAdopted& adopted) {
  const auto [trial, number] = adopted.attempt;
  database_.run(
      "UPDATE _trial SET state = 'running', detail = NULL, losses = losses - a.node_vanished, "
      "duration_s = _trial.duration_s - coalesce(a.duration_s, 0) FROM _attempt a "
      "WHERE id = ?1 AND a.trial_id = ?1 AND a.attempt = ?2",
      trial, number);
  database_.run(
      "UPDATE _attempt SET outcome = 'running', detail = NULL, finished_at = NULL, "
      "duration_s = NULL, node_vanished = 0 WHERE trial_id = ? AND attempt = ?",
      trial, number);
  database_.run(
      "UPDATE _worker SET outcome = 'running', finished_at = NULL "
      "WHERE trial_id = ? AND attempt = ?",
      trial, number);
}

void Recorder::operator()(const WorkerStarted& started) {
  const auto [attempt, rank] = started.worker;
  database_.run(
      "INSERT INTO _worker(trial_id, attempt, rank, outcome, node, gpus, started_at, command, log) "
      "VALUES (?, ?, ?, 'running', ?, ?, ?, ?, ?)",
      attempt.trial, attempt.number, rank, started.node, json_ids(started.gpus), started.at,
      json_list(hide_secrets(started.command)), worker_log(started.worker));
}

void Recorder::operator()(const WorkerPlaced& placed) {
  const auto [attempt, rank] = placed.worker;
  if (rank == 0) {
    database_.run(
        "UPDATE _attempt SET cpus = ?, command = coalesce(?, command), "
        "variables = coalesce(?, variables) WHERE trial_id = ? AND attempt = ?",
        json_list(placed.cpus), unless_empty(hide_secrets(placed.command)),
        unless_empty(placed.variables), attempt.trial, attempt.number);
  }
  if (!placed.one_of_several) return;
  database_.run(
      "UPDATE _worker SET cpus = ?, command = coalesce(?, command) "
      "WHERE trial_id = ? AND attempt = ? AND rank = ?",
      json_list(placed.cpus), unless_empty(hide_secrets(placed.command)), attempt.trial,
      attempt.number, rank);
}

void Recorder::operator()(const WorkerEnded& ended) {
  const auto [attempt, rank] = ended.worker;
  database_.run(
      "UPDATE _worker SET outcome = ?, exit_code = ?, signal = ?, finished_at = ?, cpu_s = ?, "
      "max_rss_bytes = ? WHERE trial_id = ? AND attempt = ? AND rank = ?",
      ended.outcome, ended.exit_code, ended.signal, ended.at, ended.cpu_time, ended.max_rss,
      attempt.trial, attempt.number, rank);
}

void Recorder::operator()(const PointsReplaced& replaced) {
  const auto [trial, number] = replaced.attempt;
  List exempt;
  for (const Objective& objective : metadata_.objectives) {
    if (metadata_.objectives[0].reduce == Reduce::kBest) exempt.emplace_back(objective.metric);
  }
  database_.run(
      fmt::format("DELETE FROM _point WHERE trial_id = ? AND {} AND attempt < ? AND step >= ? AND "
                  "name NOT IN (SELECT value FROM json_each(?))",
                  replaced.name ? "name = ?" : "? IS NULL"),
      trial, replaced.name, number, replaced.step, to_json(exempt));
}

void Recorder::operator()(const PointsWithdrawn& withdrawn) {
  database_.run(fmt::format("DELETE FROM _point WHERE trial_id = ? AND name = ? AND attempt {} ?",
                            withdrawn.of_earlier ? "<" : "="),
                withdrawn.attempt.trial, withdrawn.name, withdrawn.attempt.number);
}

void Recorder::operator()(const PointsReported& reported) {
  for (const MetricPoint& point : reported.points) {
    database_.run("INSERT OR IGNORE INTO _point VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                  reported.attempt.trial, point.name, reported.attempt.number, point.ordinal,
                  point.step, point.value, reported.at, static_cast<std::int64_t>(point.kind));
  }
}

void Recorder::operator()(const PointsThinned& thinned) {
  database_.run(
      "DELETE FROM _point WHERE trial_id = ? AND name = ? AND attempt = ? AND ordinal % ? <> 0 "
      "AND ordinal NOT IN (?, ?, ?)",
      thinned.attempt.trial, thinned.name, thinned.attempt.number, thinned.stride,
      thinned.spared[0], thinned.spared[1], thinned.spared[2]);
}

void Recorder::operator()(const MetricsSummarized& summary) {
  MetricsSummarized whole = summary;
  for (auto& [name, value] : whole.latest) {
    if (!value.is_null()) continue;
    Query last = query_last_point(database_, summary.trial, name);
    if (last.next()) value = last[1].number().value_or(NAN);
  }
  std::erase_if(whole.latest, [](const auto& entry) { return entry.second.is_null(); });
  columns_.write_metrics(whole);
}

void Recorder::operator()(const AttemptEnded& ended) {
  const auto [trial, number] = ended.attempt;
  database_.run(
      "UPDATE _attempt SET outcome = ?, detail = ?, exit_code = ?, signal = ?, finished_at = ?, "
      "cpu_s = ?, max_rss_bytes = ?, duration_s = ?, node_vanished = ? "
      "WHERE trial_id = ? AND attempt = ?",
      ended.outcome, unless_empty(ended.detail), ended.exit_code, ended.signal, ended.at,
      ended.cpu_time, ended.max_rss, ended.duration, ended.node_vanished, trial, number);
  const bool over = ended.state != State::kQueued;
  const auto objective =
      ended.objectives.empty() ? std::nullopt : std::optional(ended.objectives[0]);
  database_.run(
      "UPDATE _trial SET state = ?, reason = ?, detail = ?, objective = ?, finished_at = ?, "
      "failures = failures + ?, losses = losses + ?, duration_s = coalesce(duration_s, 0) + ?, "
      "stalls = ?, furthest_step = ?, starts_over = starts_over AND ? WHERE id = ?",
      ended.state, over ? ended.reason : std::nullopt, unless_empty(ended.detail), objective,
      over ? Value(ended.at) : Value(), ended.outcome == Outcome::kFailed, ended.node_vanished,
      ended.duration, ended.stalls, ended.furthest_step, !ended.cpu_time.has_value(), trial);
  if (ended.next_runs != Alone::kNo) {
    database_.run("UPDATE _trial SET runs_alone = ? WHERE id = ?",
                  static_cast<std::int64_t>(ended.next_runs), trial);
  }
  if (ended.state == State::kCompleted) rank(trial, objective);
}

void Recorder::operator()(const GpuMeasured& measured) {
  database_.run(
      "UPDATE _attempt SET max_gpu_memory_bytes = ?, gpu_utilization = round(?, 3) "
      "WHERE trial_id = ? AND attempt = ?",
      measured.peak, measured.utilization, measured.attempt.trial, measured.attempt.number);
}

void Recorder::operator()(const TimeSpent& spent) {
  database_.run("UPDATE _run SET spent_s = ? WHERE id = ?", spent.total, run_);
}

void Recorder::operator()(const SpaceUsedUp& /*used_up*/) {
  RunMetadata metadata = metadata_;
  metadata.used_up = true;
  database_.run("UPDATE _run SET facts = ? WHERE id = ?", metadata.json(), run_);
}

void Recorder::operator()(const SearchOver& /*over*/) {
  database_.run("UPDATE _run SET facts = json_set(facts, '$.is_over', json('true')) WHERE id = ?",
                run_);
}

void Recorder::operator()(const StepsRun& run) {
  database_.run("UPDATE _trial SET steps_run = coalesce(steps_run, 0) + ? WHERE id = ?", run.steps,
                run.trial);
}

void Recorder::operator()(const StepsVoided& /*voided*/) {
  database_.run("UPDATE _trial SET steps_run = NULL WHERE steps_run IS NOT NULL");
}

void Recorder::operator()(const FileRead& read) {
  database_.run("INSERT OR REPLACE INTO _read VALUES (?, ?, ?)", read.path, read.digest,
                static_cast<std::int64_t>(read.origin));
}

void Recorder::operator()(const Overwrite& overwrite) {
  database_.run("INSERT OR REPLACE INTO _overwrite VALUES (?, ?)", overwrite.path,
                overwrite.since_ns);
  database_.run("DELETE FROM _read WHERE instr(path || '/', ? || '/') = 1", overwrite.path);
}

void Recorder::rank(TrialId trial, std::optional<double> objective) {
  // Nearly always it is its configuration's only trial.
  if (metadata_.repeats == 1 && !metadata_.requirement) {
    database_.run(
        "UPDATE _config SET completed = 1, objective = ?1, score = ?2 "
        "WHERE id = (SELECT config_id FROM _trial WHERE id = ?3) AND trials = '[' || ?3 || ']'",
        objective,
        objective ? std::optional(metadata_.objectives[0].loss(*objective)) : std::nullopt, trial);
    if (database_.connection().getChanges() > 0) return;
  }
  if (!add_to_partial_mean(database_, trial, objective, metadata_.repeats)) rank_anew(trial);
}

void Recorder::rank_anew(TrialId trial) {
  const Value config = database_.value("SELECT config_id FROM _trial WHERE id = ?", trial);
  rank_config(database_, {config.or_empty<std::int64_t>()}, metadata_);
}

void Recorder::revise(const StoredTrial& trial, const Revision& revision, Seconds now) {
  record(revision.changes);
  const bool completed = revision.state == State::kCompleted;
  if (!completed && (revision.state != State::kFailed || trial.state == State::kFailed)) return;
  // A trial that converged keeps its detail, which says where it was stopped.
  const bool keeps_detail = completed && trial.attempts.back().was_stopped_early;
  const Value detail = completed ? Value() : Value("ended without a finite objective");
  database_.run(
      "UPDATE _trial SET state = ?, reason = ?, detail = ?, objective = ?, shelved = 0, "
      "starts_over = 0, finished_at = coalesce(finished_at, ?) WHERE id = ?",
      revision.state, completed ? std::nullopt : std::optional(Reason::kNotFinite),
      keeps_detail ? Value(trial.detail) : detail, revision.objective, now, trial.id);
  rank_anew(trial.id);
}

}  // namespace winnow::store
