#include "store/carryover.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "store/history.h"
#include "store/queries.h"
#include "store/ranking.h"

namespace winnow::store {
namespace {

Standing read_standing(Database& database, const std::string& search) {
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
      .time_spent = database.value("SELECT total(spent_s) FROM _run").number().value_or(0),
      .usual_duration = database
                            .value("SELECT avg(duration_s) FROM _trial WHERE state = 'completed'"
                                   " AND id > (SELECT max(id) FROM _trial) - 100")
                            .number(),
      .on_target = {},
      .owed = {},
      .strata = {}};
}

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

class Reckoning {
 public:
  Reckoning(Database& database, const Intent& intent, Facts last)
      : database_(database), intent_(intent), last_(std::move(last)) {}

  Carryover run() {
    result_.standing = read_standing(database_, intent_.search);
    result_.standing.used_up = last_.used_up && read_last_search(database_) == intent_.search;
    const Counts before = result_.standing.counts;
    result_.came_home = last_.is_remote && !intent_.facts.is_remote;
    find_outside();
    if (before[State::kDiscarded] < result_.standing.last_trial.value) find_differences(before);
    if (!result_.differences.empty() && intent_.accept == Accept::kDiscard) {
      discard_all();
      return std::move(result_);
    }
    find_revisions();
    if (!result_.reread)
      read_precedent(database_, intent_.facts.objectives, scope(), result_.standing);
    if (intent_.make_rereader) find_outranked();
    if (before[State::kPruned] > 0) find_reprieves(before);
    find_moves();
    result_.new_repeats = last_.repeats != intent_.facts.repeats;
    result_.standing.owed = read_owed(database_, intent_.facts.repeats);
    std::erase_if(result_.standing.owed, [&](const Owed& owed) { return !is_inside(owed.config); });
    if (!result_.reread && !result_.new_repeats) {
      const std::span objectives(intent_.facts.objectives);
      result_.standing.leader = read_leader(database_, scope());
      result_.standing.on_target = find_on_target(database_, objectives, scope());
    }
    count_strata();
    return std::move(result_);
  }

 private:
  void find_outside() {
    if (last_.space != intent_.facts.space) {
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
      ++result_.finished_outside;
      result_.standing.completed_outside += finished.integer(1);
    }
  }

  [[nodiscard]] Scope scope() const { return {.crossing = result_.crossing}; }

  [[nodiscard]] bool is_inside(ConfigId config) const {
    return !std::ranges::binary_search(outside_, config);
  }

  void place_in_edited_space() {
    Query rows = database_.query("SELECT id, params, in_space, discarded FROM _config ORDER BY id");
    while (rows.next()) {
      const ConfigId config{rows.integer(0)};
      const bool inside = intent_.space.contains(rows.json(1).or_empty<Table>());
      if (!inside) outside_.push_back(config);
      if (inside == (rows.integer(2) != 0)) continue;
      result_.crossing.push_back(config);
      if (rows.integer(3) == 0) result_.standing.budget_used += inside ? 1 : -1;
    }
  }

  void count_strata() {
    if (std::ranges::none_of(intent_.space.parameters(), &space::Parameter::grid)) return;
    for (Query rows = database_.query("SELECT id, params FROM _config WHERE NOT discarded");
         rows.next();) {
      if (!is_inside({rows.integer(0)})) continue;
      ++result_.standing
            .strata[canonical(intent_.space.stratum_of(rows.json(1).or_empty<Table>()))];
    }
  }

  // An unfinished trial outside the space is cancelled instead of queued.
  void move(TrialId trial, ConfigId config, State from, State to) {
    if (to == State::kQueued && !is_inside(config)) to = State::kCancelled;
    moved_.insert(trial);
    if (from == to) return;
    result_.moves.push_back({trial, from, to});
    result_.standing.counts.move(from, to);
  }

  void restart(TrialId trial, ConfigId config, State from) {
    result_.restarts.push_back(trial);
    move(trial, config, from, State::kQueued);
  }

  void find_revisions() {
    if (!intent_.make_rereader) return;
    Value definition;
    if (Query last = database_.query("SELECT definition FROM _run ORDER BY id DESC"); last.next())
      definition = last.json(0);
    result_.reread = intent_.make_rereader(last_, definition);
    if (!result_.reread) return;
    for_each_stored_trial(database_, intent_.facts.objectives, [&](const StoredTrial& trial) {
      const Revision revision = result_.reread(trial);
      if (revision.starts_over) result_.restarts.push_back(trial.id);
      if (is_inside(trial.config)) {
        result_.standing.precedent.add_kinds(revision.kinds);
        if (lacks_validation(revision.kinds))
          result_.standing.unvalidated.push_back({trial.id, trial.config, {}, revision.kinds});
      }
      if (revision.state == trial.state) return;
      move(trial.id, trial.config, trial.state, revision.state);
      if (trial.state == State::kPruned && revision.starts_over) reprieved_.insert(trial.config);
    });
  }

  // A result from training lines does not compete with one from validation lines.
  void find_outranked() {
    std::erase_if(result_.standing.unvalidated, [this](const Unvalidated& one) {
      if (!result_.standing.precedent.outranks(one.kinds)) return false;
      restart(one.trial, one.config, State::kCompleted);
      return true;
    });
    // The trials that had put one out may since have left the space.
    for (const Unvalidated& one : read_outranked(database_, intent_.facts.objectives)) {
      if (!is_inside(one.config) || moved_.contains(one.trial) ||
          result_.standing.precedent.outranks(one.kinds))
        continue;
      restart(one.trial, one.config, State::kFailed);
    }
  }

  // The repeats of a configuration were pruned together, so they run again together.
  void find_reprieves(const Counts& before) {
    constexpr std::int64_t kWindow = 2000;
    const bool has_discards = before[State::kDiscarded] > 0 && read_last_search(database_).empty();
    const std::span objectives(intent_.facts.objectives);
    if (intent_.find_reprieved && (has_discards || !result_.crossing.empty())) {
      const auto departed =
          read_departed_curves(database_, objectives, kWindow, scope(), has_discards);
      const auto history = read_history(database_, objectives, kWindow, kWindow, scope());
      for (const ConfigId config : intent_.find_reprieved(history, departed))
        reprieved_.insert(config);
    }
    for (const ConfigId config : reprieved_) {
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
      if (from == State::kFailed && !(inside && intent_.retry_failed)) {
        if (inside) ++result_.standing.failures;
        continue;
      }
      move({rows.integer(0)}, {rows.integer(1)}, from, State::kQueued);
    }
  }

  void find_differences(const Counts& before) {
    const Facts& facts = intent_.facts;
    result_.differences = compare(last_.meaning, facts.meaning);
    if (!std::ranges::is_permutation(last_.params, facts.params) && before.finished() > 0 &&
        result_.finished_outside == before.finished()) {
      result_.differences.push_back(
          {"params", Value::list_of(last_.params), Value::list_of(facts.params)});
    }
    for (const Difference& script : compare(last_.scripts, facts.scripts)) {
      if (!script.before.is_null() && !script.after.is_null()) {
        result_.changed_scripts.push_back(script.key);
      }
    }
  }

  void discard_all() {
    result_.discards_all = true;
    result_.changed_scripts.clear();
    result_.finished_outside = 0;
    Standing empty;
    empty.last_trial = result_.standing.last_trial;
    empty.last_config = result_.standing.last_config;
    empty.counts[State::kDiscarded] = empty.last_trial.value;
    result_.standing = empty;
  }

  Database& database_;
  const Intent& intent_;
  Facts last_;
  std::vector<ConfigId> outside_;  // ascending
  std::set<TrialId> moved_;
  std::set<ConfigId> reprieved_;
  Carryover result_;
};

}  // namespace

std::string Facts::json() const {
  List aims;
  for (const Objective& objective : objectives) {
    aims.emplace_back(Table{{"metric", objective.metric},
                            {"goal", name_of(objective.goal)},
                            {"reduce", name_of(objective.reduce)}});
  }
  return to_json(Table{{"name", name},
                       {"meaning", meaning},
                       {"objectives", std::move(aims)},
                       {"repeats", repeats},
                       {"params", Value::list_of(params)},
                       {"space", space},
                       {"budget", budget},
                       {"scripts", scripts},
                       {"folder", folder},
                       {"directory", directory},
                       {"templates", Value::list_of(templates)},
                       {"spellings", spellings},
                       {"reader_version", reader_version},
                       {"is_grid", is_grid},
                       {"is_remote", is_remote},
                       {"used_up", used_up}});
}

Facts Facts::from(const Value& json) {
  Facts facts;
  facts.name = json["name"].or_empty<std::string>();
  facts.meaning = json["meaning"].or_empty<Table>();
  for (const Value& aim : json["objectives"].or_empty<List>()) {
    facts.objectives.push_back({spell(aim["metric"]),
                                from_name<Goal>(spell(aim["goal"])).value_or(Goal::kMin),
                                from_name<Reduce>(spell(aim["reduce"])).value_or(Reduce::kLast)});
  }
  facts.repeats = std::max<std::int64_t>(json["repeats"].or_empty<std::int64_t>(), 1);
  for (const Value& name : json["params"].or_empty<List>()) facts.params.push_back(spell(name));
  facts.space = json["space"].or_empty<std::string>();
  if (const auto* budget = json["budget"].get<std::int64_t>()) facts.budget = *budget;
  facts.scripts = json["scripts"].or_empty<Table>();
  facts.folder = json["folder"].or_empty<std::string>();
  facts.directory = json["directory"].or_empty<std::string>();
  for (const Value& name : json["templates"].or_empty<List>())
    facts.templates.push_back(spell(name));
  facts.spellings = json["spellings"];
  facts.reader_version = json["reader_version"].or_empty<std::int64_t>();
  facts.is_grid = json["is_grid"] == true;
  facts.is_remote = json["is_remote"] == true;
  facts.used_up = json["used_up"] == true;
  return facts;
}

std::int64_t Carryover::moved(State from, State to) const {
  return std::ranges::count_if(
      moves, [&](const Move& move) { return move.from == from && move.to == to; });
}

std::int64_t Carryover::repeated() const {
  const std::set<TrialId> restarting(restarts.begin(), restarts.end());
  return std::ranges::count_if(moves, [&](const Move& move) {
    return move.to == State::kQueued && move.from != State::kRunning &&
           move.from != State::kCancelled && restarting.contains(move.trial);
  });
}

Carryover carry_over(Database& database, const Intent& intent) {
  auto last = read_facts(database);
  return last ? Reckoning(database, intent, std::move(*last)).run() : Carryover();
}

}  // namespace winnow::store
