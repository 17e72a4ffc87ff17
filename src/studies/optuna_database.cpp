// Reads the tables of Optuna's RDBStorage, from its revision v2.4.0.a on.
#include <fmt/core.h>
#include <sqlite3.h>

#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/files.h"
#include "store/database.h"
#include "studies/optuna.h"

namespace winnow::studies {
namespace {

using store::Database;
using store::Query;

State state_named(const std::string& name) {
  if (name == "COMPLETE") return State::kCompleted;
  if (name == "PRUNED") return State::kPruned;
  if (name == "WAITING") return State::kQueued;
  return name == "RUNNING" ? State::kRunning : State::kFailed;
}

bool has_table(Database& database, const std::string& name) {
  return !database.value("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", name)
              .is_null();
}

void check_tables(Database& database) {
  if (!has_table(database, "studies") || !has_table(database, "trial_params"))
    throw InputError("this database is not one of Optuna's");
  for (const char* name : {"study_directions", "study_system_attributes", "trials", "trial_values",
                           "trial_intermediate_values", "trial_system_attributes"}) {
    if (!has_table(database, name)) {
      throw InputError(
          "it is from before Optuna 2.4; run `optuna storage upgrade` on a copy of it first");
    }
  }
}

class TableReader {
 public:
  TableReader(Database& database, std::int64_t id, StudyBuilder& study)
      : database_(database), id_(id), study_(study) {}

  void read() {
    for (Query row = database_.query(
             "SELECT key, value_json FROM study_system_attributes WHERE study_id = ?", id_);
         row.next();)
      study_.set_study_attribute(row.text(0), parse_json(row.text(1)).value_or(Value()));
    for (Query row = database_.query(
             "SELECT trial_id, number, state FROM trials WHERE study_id = ? ORDER BY trial_id",
             id_);
         row.next();) {
      const std::size_t position = study_.add_trial(state_named(row.text(2)));
      positions_[row.integer(0)] = position;
      study_.trial(position).id = row[1];
    }
    each("trial_params", "param_name, param_value, distribution_json",
         [&](Trial& trial, Query& row) {
           study_.set_param(trial, row.text(1), row[2], row.text(3));
         });
    each("trial_values", "objective, " + number_columns("trial_values", "value"),
         [](Trial& trial, Query& row) {
           constexpr std::int64_t kMostObjectives = 100;
           if (row.integer(1) < 0 || row.integer(1) >= kMostObjectives) return;
           const auto index = static_cast<std::size_t>(row.integer(1));
           trial.values.resize(std::max(trial.values.size(), index + 1), NAN);
           trial.values[index] = number_in(row);
         });
    each("trial_intermediate_values",
         "step, " + number_columns("trial_intermediate_values", "intermediate_value"),
         [](Trial& trial, Query& row) {
           StudyBuilder::report(trial, row[1].number().value_or(0), number_in(row));
         });
    each("trial_system_attributes", "key, value_json", [&](Trial& trial, Query& row) {
      study_.set_trial_attribute(trial, row.text(1), parse_json(row.text(2)).value_or(Value()));
    });
  }

 private:
  // One pass over the table, in the order of writing, needs neither an index nor a sort.
  void each(const std::string& table, const std::string& columns,
            const std::function<void(Trial&, Query&)>& visit) {
    const std::string sql =
        fmt::format("SELECT trial_id, {} FROM {} ORDER BY rowid", columns, table);
    for (Query row = database_.query(sql); row.next();) {
      const auto position = positions_.find(row.integer(0));
      if (position != positions_.end()) visit(study_.trial(position->second), row);
    }
  }

  // From Optuna 3 on, a second column says whether the first holds the number.
  std::string number_columns(const std::string& table, const std::string& column) {
    const std::string type = column + "_type";
    const bool has_type =
        !database_.value("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", table, type)
             .is_null();
    return column + ", " + (has_type ? type : "'FINITE'");
  }

  static double number_in(const Query& row) {
    if (row.text(3) == "INF_POS") return INFINITY;
    if (row.text(3) == "INF_NEG") return -HUGE_VAL;
    return row[2].number().value_or(NAN);
  }

  Database& database_;
  std::int64_t id_;
  StudyBuilder& study_;
  std::map<std::int64_t, std::size_t> positions_;
};

Study read_tables(Database& database, const std::optional<std::string>& name) {
  check_tables(database);
  std::vector<std::string> names;
  std::vector<std::int64_t> ids;
  for (Query row = database.query(
           "SELECT study_id, substr(study_name, 1, 1000) FROM studies ORDER BY 1 LIMIT 10000");
       row.next();) {
    ids.push_back(row.integer(0));
    names.push_back(row.text(1));
  }
  const std::size_t chosen = choose_study(names, name);
  std::vector<Goal> goals;
  for (Query row = database.query(
           "SELECT direction FROM study_directions WHERE study_id = ? ORDER BY objective LIMIT 100",
           ids[chosen]);
       row.next();)
    goals.push_back(row.text(0) == "MAXIMIZE" ? Goal::kMax : Goal::kMin);
  std::size_t values = 0;
  StudyBuilder study(names[chosen], goals, values);
  TableReader(database, ids[chosen], study).read();
  return study.take();
}

}  // namespace

Study read_optuna_database(const std::string& path, const std::optional<std::string>& name) {
  constexpr std::size_t kVersionByte = 18;
  constexpr int kPatienceMs = 10'000;
  // A reader of a write-ahead log would make its files, if no one else has it open.
  const std::string header = os::read_file(path, kVersionByte + 1).value_or("");
  const bool is_closed_log = header.ends_with('\2') && !os::exists(path + "-wal");
  try {
    Database database(path, SQLite::OPEN_READONLY, is_closed_log ? "immutable=1" : "");
    database.connection().setBusyTimeout(kPatienceMs);
    sqlite3_limit(database.connection().getHandle(), SQLITE_LIMIT_LENGTH, 4 * kMiB);
    Study study;
    database.transact("BEGIN", [&] { study = read_tables(database, name); });
    return study;
  } catch (const SQLite::Exception& error) {
    throw InputError(std::string("it cannot be read: ") + error.what());
  }
}

}  // namespace winnow::studies
