#include "store/resume_plan.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/secrets.h"
#include "space/addition.h"
#include "store/confirmation.h"
#include "store/history.h"
#include "store/queries.h"
#include "store/ranking.h"
#include "store/schema.h"

namespace winnow::store {
namespace {

ResumeState read_resume_state(Database& database, const std::string& search) {
  return {
      .counts = read_counts(database),
      .last_trial = {database.integer("SELECT max(id) FROM _trial")},
      .last_config = {database.integer("SELECT max(id) FROM _config")},
      .budget_used = read_budget_used(database),
      .cursor = database
                    .value("SELECT cursor FROM _trial t JOIN _run r ON r.id = t.run_id "
                           "WHERE t.id = (SELECT max(id) FROM _trial) AND r.search = ?",
                           search)
                    .or_empty<std::string>(),
      .leader = {},
      .time_spent = database
                        .value("SELECT total(spent_s) FROM _run WHERE json_type(facts, '$.race') "
                               "IS NOT 'object'")
                        .number()
                        .value_or(0),
      .usual_duration = database
                            .value("SELECT avg(duration_s) FROM _trial WHERE state = 'completed'"
                                   " AND id > (SELECT max(id) FROM _trial) - 100")
                            .number(),
      .on_target = {},
      .pending_repeats = {},
      .strata = {}};
}

// A secret may come, go or change.
Table without_secrets(const Table& keys) {
  Table kept = hide_secrets_in(keys).or_empty<Table>();
  std::erase_if(kept, [](const auto& entry) {
    return entry.first.starts_with("env.") && is_secret_name(entry.first.substr(4));
  });
  return kept;
}

Difference file_difference(const std::string& path, const Value& before, const Value& after) {
  return {"files." + path, before, after == "" ? Value() : after, path};
}

Value text_of(const std::optional<space::Requirement>& requirement) {
  return requirement ? Value(requirement->text()) : Value();
}

class ResumePlanner {
 public:
  ResumePlanner(Database& database, const ResumeRequest& request, RunMetadata last)
      : database_(database), request_(request), last_(std::move(last)) {}

  ResumePlan run() {
    state_ = read_resume_state(database_, request_.search);
    state_.used_up = last_.used_up && read_last_search(database_) == request_.search;
    const Counts before = state_.counts;
    plan_.is_no_longer_remote = last_.is_remote && !request_.metadata.is_remote;
    find_outside();
    if (before[State::kDiscarded] < state_.last_trial.value) find_differences(before);
    read_project_use(database_, state_);
    if (!request_.live) compare_files(before[State::kCompleted] + before[State::kPruned] > 0);
    if (!plan_.differences.empty() && request_.accept == Accept::kDiscard) {
      discard_all();
      return std::move(plan_);
    }
    find_revisions();
    if (!plan_.reread) read_precedent(database_, request_.metadata.objectives, scope(), state_);
    if (request_.make_rereader) find_outranked();
    if (before[State::kPruned] > 0) find_unpruned(before);
    find_moves();
    const RunMetadata& metadata = request_.metadata;
    plan_.reranks = last_.repeats != metadata.repeats ||
                    text_of(last_.requirement) != text_of(metadata.requirement);
    state_.pending_repeats = read_pending_repeats(database_, request_.metadata.repeats);
    std::erase_if(state_.pending_repeats, [&](const PendingRepeat& repeat) {
      return !is_inside(repeat.config) || !is_wanted(repeat.config);
    });
    if (!plan_.reread && !plan_.reranks) {
      const std::span objectives(request_.metadata.objectives);
      state_.leader = read_leader(database_, scope());
      state_.on_target = find_on_target(database_, objectives, scope());
    }
    count_strata();
    read_search_state();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::optional<KnownConfig> find_baseline_config() const {
    const auto& baseline = request_.metadata.baseline;
    return baseline ? find_config(database_, space::key_of(*baseline)) : std::nullopt;
  }

  void read_search_state() {
    const RunMetadata& metadata = request_.metadata;
    state_.is_over = last_.is_over && last_.effort == metadata.effort && plan_.moves.empty() &&
                     !plan_.reranks && read_last_search(database_) == request_.search;
    const auto baseline = find_baseline_config();
    state_.has_baseline = baseline && !baseline->discarded;
    if (metadata.counts_steps) count_steps();
    if (metadata.race || metadata.only_added) state_.on_target.reset();
    if (metadata.race) state_.race = read_race(database_, metadata, *metadata.race, scope());
  }

  void count_steps() {
    Query rows = database_.query(
        "SELECT config_id, " + column_since(database_, 3, "steps_run", "NULL") +
            ", state = 'completed' FROM _trial WHERE state <> 'discarded' AND repeat < ?",
        kFirstFreshRepeat);
    while (rows.next()) {
      if (!uses_budget({rows.integer(0)})) continue;
      state_.steps += rows[1].number().value_or(0);
      if (rows[1].is_null()) state_.other_trainings += rows.integer(2);
    }
  }

  // The baseline belongs to the space, wherever it lies.
  [[nodiscard]] bool belongs(const Table& params, const Value& added) const {
    if (!added.is_null())
      return space::still_admits(request_.space, params, added.or_empty<List>());
    const auto& baseline = request_.metadata.baseline;
    return (baseline && canonical(*baseline) == canonical(params)) ||
           request_.space.contains(params);
  }

  void find_outside() {
    Query added = database_.query("SELECT id FROM _config WHERE " +
                                  column_since(database_, 3, "added IS NOT NULL", "0"));
    while (added.next()) added_.insert({added.integer(0)});
    if (last_.space != request_.metadata.space) {
      place_in_edited_space();
    } else {
      Query rows = database_.query(
          "SELECT id FROM _config WHERE (discarded OR NOT in_space) AND NOT in_space");
      while (rows.next()) outside_.push_back({rows.integer(0)});
    }
    if (outside_.empty()) return;
    Query finished = database_.query(
        "SELECT config_id, state = 'completed' FROM _trial "
        "WHERE state IN ('completed', 'pruned', 'failed')");
    while (finished.next()) {
      if (is_inside({finished.integer(0)})) continue;
      ++plan_.finished_outside;
      state_.completed_outside += finished.integer(1);
    }
  }

  [[nodiscard]] Scope scope() const { return {.crossing = plan_.crossing}; }

  [[nodiscard]] bool is_inside(ConfigId config) const {
    return !std::ranges::binary_search(outside_, config);
  }

  [[nodiscard]] bool uses_budget(ConfigId config) const {
    return is_inside(config) && !added_.contains(config);
  }

  void place_in_edited_space() {
    Query rows =
        database_.query("SELECT id, params, in_space, discarded, " +
                        column_since(database_, 3, "added", "NULL") + " FROM _config ORDER BY id");
    while (rows.next()) {
      const ConfigId config{rows.integer(0)};
      const Value added = rows[4].is_null() ? Value() : rows.json(4);
      const bool inside = belongs(rows.json(1).or_empty<Table>(), added);
      if (!inside) outside_.push_back(config);
      if (inside == (rows.integer(2) != 0)) continue;
      plan_.crossing.push_back(config);
      if (rows.integer(3) == 0 && added.is_null()) state_.budget_used += inside ? 1 : -1;
    }
  }

  void count_strata() {
    if (std::ranges::none_of(request_.space.parameters(), &space::Parameter::grid)) return;
    for (Query rows = database_.query("SELECT id, params FROM _config WHERE NOT discarded");
         rows.next();) {
      if (!uses_budget({rows.integer(0)})) continue;
      ++state_.strata[canonical(request_.space.stratum_of(rows.json(1).or_empty<Table>()))];
    }
  }

  [[nodiscard]] bool is_wanted(ConfigId config) const {
    return !request_.metadata.only_added || added_.contains(config);
  }

  [[nodiscard]] bool is_live(TrialId trial) const {
    return request_.live && request_.live->contains(trial);
  }

  // An unfinished trial outside the space is cancelled instead of queued.
  void move(TrialId trial, ConfigId config, State from, State to) {
    if (is_live(trial)) return;
    if (to == State::kQueued && !is_inside(config)) to = State::kCancelled;
    moved_.insert(trial);
    if (to == State::kQueued) {
      const bool is_raced =
          database_.value("SELECT repeat FROM _trial WHERE id = ?", trial).number() >=
          kFirstFreshRepeat;
      if (is_raced != request_.metadata.race.has_value() || !is_wanted(config)) ++state_.parked;
      if (!is_raced && added_.contains(config)) state_.has_queued_additions = true;
    }
    if (from == to) return;
    plan_.moves.push_back({trial, from, to});
    state_.counts.move(from, to);
  }

  void restart(TrialId trial, ConfigId config, State from) {
    if (is_live(trial)) return;
    plan_.restarts.push_back(trial);
    move(trial, config, from, State::kQueued);
  }

  void find_revisions() {
    if (!request_.make_rereader) return;
    Value definition;
    if (Query last = database_.query("SELECT definition FROM _run ORDER BY id DESC"); last.next())
      definition = last.json(0);
    plan_.reread = request_.make_rereader(last_, definition);
    if (!plan_.reread || request_.live) return;
    for_each_stored_trial(database_, request_.metadata.objectives, [&](const StoredTrial& trial) {
      const Revision revision = plan_.reread(trial);
      if (revision.starts_over) plan_.restarts.push_back(trial.id);
      if (is_inside(trial.config)) {
        state_.precedent.add_kinds(revision.kinds);
        if (lacks_validation(revision.kinds))
          state_.unvalidated.push_back({trial.id, trial.config, {}, revision.kinds});
      }
      if (revision.state == trial.state) return;
      move(trial.id, trial.config, trial.state, revision.state);
      if (trial.state == State::kPruned && revision.starts_over) unpruned_.insert(trial.config);
    });
  }

  // A result from training lines does not compete with one from validation lines.
  void find_outranked() {
    std::erase_if(state_.unvalidated, [this](const Unvalidated& one) {
      if (!state_.precedent.outranks(one.kinds)) return false;
      restart(one.trial, one.config, State::kCompleted);
      return true;
    });
    // The trials that had put one out may since have left the space.
    for (const Unvalidated& one : read_outranked(database_, request_.metadata.objectives)) {
      if (!is_inside(one.config) || moved_.contains(one.trial) ||
          state_.precedent.outranks(one.kinds))
        continue;
      restart(one.trial, one.config, State::kFailed);
    }
  }

  // The repeats of a configuration were pruned together, so they run again together.
  void find_unpruned(const Counts& before) {
    constexpr std::int64_t kWindow = 2000;
    const bool has_discards = before[State::kDiscarded] > 0 && read_last_search(database_).empty();
    const std::span objectives(request_.metadata.objectives);
    if (request_.find_unpruned && (has_discards || !plan_.crossing.empty())) {
      const auto departed =
          read_departed_curves(database_, objectives, kWindow, scope(), has_discards);
      const auto history = read_history(database_, objectives, kWindow, kWindow, scope(),
                                        request_.metadata.requirement.has_value());
      for (const ConfigId config : request_.find_unpruned(history, departed))
        unpruned_.insert(config);
    }
    // A configuration may have been stopped before it was made the baseline.
    if (const auto baseline = find_baseline_config()) unpruned_.insert(baseline->id);
    for (const ConfigId config : unpruned_) {
      for (const TrialResult& trial : read_past(database_, config, objectives).trials) {
        if (trial.state != State::kPruned || moved_.contains(trial.trial)) continue;
        restart(trial.trial, config, trial.state);
      }
    }
  }

  void find_moves() {
    Query rows = database_.query(
        "SELECT id, config_id, state FROM _trial WHERE state <> 'completed' AND "
        "state IN ('running', 'queued', 'failed', 'cancelled') AND (state <> 'cancelled' OR "
        "shelved)");
    while (rows.next()) {
      if (moved_.contains({rows.integer(0)})) continue;
      const bool inside = is_inside({rows.integer(1)});
      const State from = parse_state(rows.text(2));
      if (from == State::kFailed && !(inside && request_.retry_failed)) {
        if (inside) ++state_.failures;
        continue;
      }
      move({rows.integer(0)}, {rows.integer(1)}, from, State::kQueued);
    }
  }

  void find_differences(const Counts& before) {
    const RunMetadata& metadata = request_.metadata;
    plan_.differences = compare(without_secrets(last_.comparability_keys),
                                without_secrets(metadata.comparability_keys));
    if (!std::ranges::is_permutation(last_.params, metadata.params) && before.finished() > 0 &&
        plan_.finished_outside == before.finished()) {
      plan_.differences.push_back(
          {"params", Value::list_of(last_.params), Value::list_of(metadata.params)});
    }
  }

  void compare_files(bool has_results) {
    if (!has_results) {
      plan_.replaces_reads = !std::exchange(state_.reads, {}).empty();
      return;
    }
    for (FileRead& read : state_.reads) {
      if (read.origin == FileRead::Origin::kNode || !request_.digest_of) continue;
      const std::string now = request_.digest_of(read.path).value_or(read.digest);
      if (now == read.digest) continue;
      plan_.differences.push_back(file_difference(read.path, read.digest, now));
      read = {read.path, now, FileRead::Origin::kAccepted};
      plan_.replaces_reads = true;
    }
    for (const Difference& script : compare(last_.scripts, request_.metadata.scripts)) {
      if (!script.before.is_null() && !script.after.is_null()) add_changed_script(script);
    }
  }

  void add_changed_script(const Difference& script) {
    const bool reads_decide =
        !last_.code_version.empty() && std::ranges::count(request_.frozen_scripts, script.key) > 0;
    if (!request_.digest_of) {
      plan_.changed_scripts.push_back(script.key);
    } else if (!reads_decide &&
               std::ranges::count(plan_.differences, script.key, &Difference::file) == 0) {
      plan_.differences.push_back(file_difference(script.key, script.before, script.after));
    }
  }

  void discard_all() {
    plan_.discards_all = true;
    plan_.changed_scripts.clear();
    plan_.finished_outside = 0;
    ResumeState empty;
    empty.last_trial = state_.last_trial;
    empty.last_config = state_.last_config;
    empty.counts[State::kDiscarded] = empty.last_trial.value;
    empty.overwrites = state_.overwrites;
    plan_.replaces_reads = true;
    state_ = empty;
  }

  Database& database_;
  const ResumeRequest& request_;
  RunMetadata last_;
  std::vector<ConfigId> outside_;  // These ascend.
  std::set<ConfigId> added_;
  std::set<TrialId> moved_;
  std::set<ConfigId> unpruned_;
  ResumePlan plan_;
  ResumeState& state_ = plan_.resume_state;
};

}  // namespace

std::vector<Difference> compare(const Table& before, const Table& after) {
  std::vector<Difference> differences;
  for (const auto& [key, old] : before) {
    if (find(after, key) == nullptr) differences.push_back({key, old, {}});
  }
  for (const auto& [key, value] : after) {
    const Value* old = find(before, key);
    if (old == nullptr || canonical(*old) != canonical(value)) {
      differences.push_back({key, old != nullptr ? *old : Value(), value});
    }
  }
  return differences;
}

std::string RunMetadata::json() const {
  List list;
  for (const Objective& objective : objectives) {
    list.emplace_back(Table{{"metric", objective.metric},
                            {"goal", name_of(objective.goal)},
                            {"reduce", name_of(objective.reduce)}});
  }
  return to_json(Table{
      {"name", name},
      {"meaning", without_secrets(comparability_keys)},
      {"objectives", std::move(list)},
      {"repeats", repeats},
      {"params", Value::list_of(params)},
      {"space", space},
      {"budget", budget},
      {"scripts", scripts},
      {"folder", folder},
      {"directory", directory},
      {"templates", Value::list_of(templates)},
      {"spellings", spellings},
      {"code_version", code_version},
      {"reader_version", reader_version},
      {"is_grid", is_grid},
      {"is_remote", is_remote},
      {"used_up", used_up},
      {"effort", effort},
      {"is_over", is_over},
      {"counts_steps", counts_steps},
      {"baseline", baseline},
      {"require", text_of(requirement)},
      {"race", race ? Value(Table{{"top", race->top}, {"repeats", race->repeats}}) : Value()}});
}

RunMetadata RunMetadata::from(const Value& json) {
  RunMetadata metadata;
  metadata.name = json["name"].or_empty<std::string>();
  metadata.comparability_keys = json["meaning"].or_empty<Table>();
  for (const Value& entry : json["objectives"].or_empty<List>()) {
    metadata.objectives.push_back(
        {to_text(entry["metric"]), from_name<Goal>(to_text(entry["goal"])).value_or(Goal::kMin),
         from_name<Reduce>(to_text(entry["reduce"])).value_or(Reduce::kLast)});
  }
  metadata.repeats = std::max<std::int64_t>(json["repeats"].or_empty<std::int64_t>(), 1);
  for (const Value& name : json["params"].or_empty<List>())
    metadata.params.push_back(to_text(name));
  metadata.space = json["space"].or_empty<std::string>();
  if (const auto* budget = json["budget"].get<std::int64_t>()) metadata.budget = *budget;
  metadata.scripts = json["scripts"].or_empty<Table>();
  metadata.folder = json["folder"].or_empty<std::string>();
  metadata.directory = json["directory"].or_empty<std::string>();
  for (const Value& name : json["templates"].or_empty<List>())
    metadata.templates.push_back(to_text(name));
  metadata.spellings = json["spellings"];
  metadata.code_version = json["code_version"].or_empty<std::string>();
  metadata.reader_version = json["reader_version"].or_empty<std::int64_t>();
  metadata.is_grid = json["is_grid"] == true;
  metadata.is_remote = json["is_remote"] == true;
  metadata.used_up = json["used_up"] == true;
  metadata.effort = json["effort"].or_empty<std::string>();
  metadata.is_over = json["is_over"] == true;
  metadata.counts_steps = json["counts_steps"] == true;
  if (const auto* baseline = json["baseline"].get<Table>()) metadata.baseline = *baseline;
  if (const auto* text = json["require"].get<std::string>())
    metadata.requirement.emplace(*text, metadata.params);
  if (const Value& race = json["race"]; !race.is_null()) {
    metadata.race = {
        std::clamp<std::int64_t>(race["top"].or_empty<std::int64_t>(), 1, RaceSettings::kMostTop),
        std::clamp<std::int64_t>(race["repeats"].or_empty<std::int64_t>(), 2,
                                 RaceSettings::kMostRepeats)};
  }
  return metadata;
}

std::int64_t ResumePlan::moved(State from, State to) const {
  return std::ranges::count_if(
      moves, [&](const Move& move) { return move.from == from && move.to == to; });
}

std::int64_t ResumePlan::repeated() const {
  const std::set<TrialId> restarting(restarts.begin(), restarts.end());
  return std::ranges::count_if(moves, [&](const Move& move) {
    return move.to == State::kQueued && move.from != State::kRunning &&
           move.from != State::kCancelled && restarting.contains(move.trial);
  });
}

ResumePlan plan_resume(Database& database, const ResumeRequest& request) {
  auto last = read_metadata(database);
  return last ? ResumePlanner(database, request, std::move(*last)).run() : ResumePlan();
}

}  // namespace winnow::store
