#include "store/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "store/confirmation.h"
#include "store/history.h"
#include "store/live_snapshot.h"
#include "store/queries.h"
#include "store/ranking.h"
#include "store/report_data.h"
#include "store/schema.h"
#include "store/user_queries.h"

namespace winnow::store {
namespace {

Table named_row(const Query& query, std::initializer_list<std::string_view> json_columns) {
  Table row;
  for (std::string& name : query.column_names()) {
    const int column = static_cast<int>(row.size());
    const bool is_json = std::ranges::count(json_columns, name) > 0;
    row.emplace_back(std::move(name), is_json ? query.json(column) : query[column]);
  }
  return row;
}

// The row is that of an attempt, or of one of its workers.
Table row_of_attempt(const Query& query, bool driver_alive) {
  Table row = named_row(query, {"cpus", "gpus", "command", "variables", "templates"});
  for (auto& [name, value] : row) {
    if (!driver_alive && name == "outcome" && value == "running") value = "lost";
  }
  return row;
}

// Passes rows on, and notes that it is too late to start again.
class StreamingSink final : public RowSink {
 public:
  StreamingSink(RowSink& sink, bool& has_streamed) : sink_(sink), has_streamed_(has_streamed) {}

  void start(const std::vector<std::string>& columns) override {
    has_streamed_ = true;
    sink_.start(columns);
  }
  void add(const List& row) override { sink_.add(row); }

 private:
  RowSink& sink_;
  bool& has_streamed_;
};

}  // namespace

Reader::Reader(SweepPaths paths) : paths_(std::move(paths)), driver_(find_driver(paths_)) {
  if (driver_ && driver_->elsewhere && !driver_->safe_mode) {
    throw StoreError(fmt::format(
        "this sweep is running on a local disk of {}, and can only be read there; to read it from "
        "other hosts, run it with WINNOW_NETWORK_FS=1",
        printable(driver_->host)));
  }
}

Reader::Reader(const SweepLock& lock, bool waits) : paths_(lock.paths()), waits_(waits) {}

Reader::~Reader() = default;

void Reader::read(const std::function<void(Database&)>& work) {
  // Where locks do not reach between hosts, a commit in progress looks like damage.
  const bool unguarded = driver_ && driver_->elsewhere;
  const Seconds deadline = os::now() + 10;
  has_streamed_ = false;
  while (true) {
    try {
      guarded(paths_.database(), [&] {
        if (!database_) database_ = open_to_read(paths_, !unguarded);
        database_->transact("BEGIN", [&] { work(*database_); });
      });
      if (unguarded) database_.reset();  // Only opening it anew is sure to show changes.
      return;
    } catch (const StoreLocked&) {
      if (!waits_) throw;
      if (has_streamed_ || os::now() > deadline) {
        throw StoreError(os::shown(paths_.database()) + " is locked by another program");
      }
    } catch (const StoreError&) {
      if (!unguarded || has_streamed_ || os::now() > deadline) throw;
    }
    database_.reset();
    os::sleep_for(0.003);
  }
}

Overview Reader::overview() {
  Overview overview;
  read([&](Database& database) {
    overview = {read_metadata(database).value_or(RunMetadata()), read_counts(database),
                std::nullopt};
    const RunMetadata& metadata = overview.metadata;
    const bool is_current = !read_last_search(database).empty();
    const bool used_up = metadata.used_up && is_current;
    if (metadata.is_over && is_current) overview.unstarted = 0;
    if (overview.unstarted || ((!metadata.budget || metadata.counts_steps) && !used_up)) return;
    const std::int64_t left =
        used_up ? 0 : metadata.budget.value_or(0) - read_budget_used(database);
    const auto pending_repeats = std::ranges::count_if(
        read_pending_repeats(database, metadata.repeats), [&](const PendingRepeat& one) {
          return database.value("SELECT in_space FROM _config WHERE id = ?", one.config) == 1;
        });
    overview.unstarted =
        count_trials(std::max<std::int64_t>(left, 0), metadata.repeats, pending_repeats);
  });
  if (!driver_) {
    overview.counts.move(State::kRunning, State::kQueued, overview.counts[State::kRunning]);
  }
  return overview;
}

ResumePlan Reader::resume_plan(const ResumeRequest& request) {
  ResumePlan resume_plan;
  read([&](Database& database) { resume_plan = plan_resume(database, request); });
  return resume_plan;
}

std::optional<KnownConfig> Reader::find(const Digest& key) {
  std::optional<KnownConfig> known;
  read([&](Database& database) { known = find_config(database, key); });
  return known;
}

std::vector<Ranked> Reader::best(std::optional<std::int64_t> count, bool with_outside) {
  std::vector<Ranked> ranking;
  read([&](Database& database) {
    auto found = read_best(database, read_metadata(database).value_or(RunMetadata()).objectives,
                           count, {with_outside});
    if (!found) throw_damaged(paths_.database(), "a result has no trial");
    ranking = std::move(*found);
  });
  return ranking;
}

std::optional<Ranked> Reader::better_outside() {
  std::optional<Ranked> found;
  read([&](Database& database) {
    found =
        find_better_outside(database, read_metadata(database).value_or(RunMetadata()).objectives);
  });
  return found;
}

std::vector<PastConfig> Reader::history(const Objective& objective, std::int64_t most) {
  std::vector<PastConfig> all;
  read([&](Database& database) { all = read_history(database, {&objective, 1}, most, 0); });
  return all;
}

std::optional<RunEnd> Reader::last_end() {
  std::optional<RunEnd> end;
  read([&](Database& database) {
    Query row = database.query("SELECT exit_code, " + column_since(database, 3, "summary", "NULL") +
                               " FROM _run ORDER BY id DESC LIMIT 1");
    if (row.next() && !row[0].is_null())
      end = {static_cast<int>(row.integer(0)), row[1].or_empty<std::string>()};
  });
  return end;
}

Value Reader::saved_sweep() {
  Value saved;
  read([&](Database& database) {
    const std::string column = column_since(database, 3, "saved_sweep", "NULL");
    Query row = database.query(
        fmt::format("SELECT {0} FROM _run WHERE {0} IS NOT NULL ORDER BY id DESC LIMIT 1", column));
    saved = row.next() ? row.json(0) : Value();
  });
  return saved;
}

Value Reader::trial(TrialId id) {
  Table trial;
  read([&](Database& database) {
    Query row =
        database.query("SELECT v.*, detail FROM trials v JOIN _trial USING (id) WHERE id = ?", id);
    if (!row.next()) {
      const std::int64_t last = database.integer("SELECT max(id) FROM _trial");
      throw InputError(
          fmt::format("there is no trial {}; {}", id.value,
                      last == 0 ? "none has started" : fmt::format("the last is {}", last)));
    }
    trial = named_row(row, {"params", "metrics"});
    List history;
    Query attempts = database.query(
        "SELECT v.*, detail, seed, variables, "
        "coalesce(workdir, json_extract(facts, '$.folder')) AS workdir, "
        "json_extract(facts, '$.directory') AS directory, "
        "coalesce(json_extract(facts, '$.templates'), '[]') AS templates, "
        "json_extract(facts, '$.code_version') AS run_code_version "
        "FROM attempts v JOIN _attempt USING (trial_id, attempt) JOIN _run r ON r.id = v.run_id "
        "WHERE trial_id = ? ORDER BY attempt",
        id);
    while (attempts.next()) {
      Table attempt = row_of_attempt(attempts, driver_.has_value());
      List workers;
      Query rows =
          database.query("SELECT * FROM workers WHERE trial_id = ? AND attempt = ? ORDER BY rank",
                         id, attempts.integer(1));
      while (rows.next()) workers.emplace_back(row_of_attempt(rows, driver_.has_value()));
      attempt.emplace_back("workers", std::move(workers));
      history.emplace_back(std::move(attempt));
    }
    std::ranges::find(trial, "attempts", &Table::value_type::first)->second = std::move(history);
  });
  for (auto& [name, value] : trial) {
    if (!driver_ && name == "state" && value == "running") value = "queued";
  }
  return trial;
}

std::vector<TrialId> Reader::outside_best(std::span<const TrialId> trials, std::int64_t best,
                                          Seconds finished_by) {
  std::vector<TrialId> found;
  read([&](Database& database) {
    const RunMetadata metadata = read_metadata(database).value_or(RunMetadata());
    std::set<ConfigId> kept;
    // No member of the Pareto set is worse than another, so all of them stay.
    for (const auto count : {std::optional(best), std::optional<std::int64_t>()}) {
      if (best == 0) break;
      const auto ranking = read_best(database, metadata.objectives, count, {});
      if (!ranking) throw_damaged(paths_.database(), "a result has no trial");
      for (const Ranked& ranked : *ranking) kept.insert(ranked.config);
    }
    found.clear();
    for (const TrialId trial : trials) {
      const Value config = database.value(
          "SELECT c.id FROM _trial t JOIN _config c ON c.id = t.config_id WHERE t.id = ? AND "
          "state NOT IN ('queued', 'running') AND NOT (shelved AND state = 'cancelled') AND "
          "coalesce(finished_at, 0) <= ? AND "
          "NOT (state = 'completed' AND in_space AND completed < ?)",
          trial, finished_by, metadata.repeats);
      const bool is_discarded =
          database.value("SELECT state FROM _trial WHERE id = ?", trial) == "discarded";
      if (!config.is_null() && (is_discarded || !kept.contains({config.or_empty<std::int64_t>()})))
        found.push_back(trial);
    }
  });
  return found;
}

std::vector<TrialId> Reader::latest_with_results(std::int64_t most) {
  std::vector<TrialId> found;
  read([&](Database& database) {
    found.clear();
    for (Query row = database.query("SELECT id FROM _trial WHERE state IN ('completed', 'pruned') "
                                    "ORDER BY id DESC LIMIT ?",
                                    most);
         row.next();)
      found.push_back({row.integer(0)});
  });
  return found;
}

std::vector<Overwrite> Reader::overwrites() {
  ResumeState state;
  read([&](Database& database) { read_project_use(database, state = {}); });
  return state.overwrites;
}

LiveSnapshot Reader::snapshot() {
  LiveSnapshot snapshot;
  read([&](Database& database) { snapshot = read_live_snapshot(database); });
  return snapshot;
}

ReportData Reader::report_data(bool with_spans) {
  ReportData report_data;
  read([&](Database& database) { report_data = read_report_data(database, with_spans); });
  if (!driver_) std::ranges::replace(report_data.states, State::kRunning, State::kQueued);
  return report_data;
}

Effort Reader::effort() {
  Effort effort;
  read([&](Database& database) { effort = read_effort(database); });
  return effort;
}

std::vector<TrialDetails> Reader::details(std::span<const TrialId> trials) {
  std::vector<TrialDetails> all;
  read([&](Database& database) {
    all.clear();
    for (const TrialId trial : trials) all.push_back(read_trial_details(database, trial));
  });
  return all;
}

std::vector<CurvePoint> Reader::points_up_to(std::span<const TrialId> trials,
                                             const std::string& metric, double step) {
  std::vector<CurvePoint> points;
  read([&](Database& database) {
    points.clear();
    for (const TrialId trial : trials)
      points.push_back(
          read_point_up_to(database, trial, metric, step).value_or(CurvePoint{NAN, NAN}));
  });
  return points;
}

std::vector<std::vector<CurvePoint>> Reader::curves(std::span<const TrialId> trials,
                                                    const std::string& metric, std::int64_t most,
                                                    bool& thinned) {
  std::vector<std::vector<CurvePoint>> all;
  read([&](Database& database) {
    all.clear();
    for (const TrialId trial : trials)
      all.push_back(read_curve(database, trial, metric, most, thinned));
  });
  return all;
}

void Reader::results(const Selection& selection, RowSink& sink) {
  StreamingSink streaming(sink, has_streamed_);
  read([&](Database& database) {
    select_results(database, selection, driver_.has_value(), streaming);
  });
}

void Reader::sql(const std::string& text, RowSink& sink) {
  StreamingSink streaming(sink, has_streamed_);
  read([&](Database& database) { run_sql(database, text, streaming); });
}

}  // namespace winnow::store
