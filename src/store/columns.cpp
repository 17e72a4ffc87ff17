#include "store/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"

namespace winnow::store {
namespace {

constexpr std::size_t kMostColumns = 500;

bool is_taken(const std::vector<Column>& columns, const std::string& label) {
  const std::string lower = lowercase(label);
  // SQLite renames a view's column that is called true or false.
  for (const char* own : {"id", "state", "objective", "duration_s", "true", "false"}) {
    if (lower == own) return true;
  }
  return std::ranges::any_of(
      columns, [&](const Column& column) { return lowercase(column.label) == lower; });
}

Value value_in(const Table& table, const std::string& name) {
  const Value* value = find(table, name);
  return value != nullptr ? *value : Value();
}

}  // namespace

std::vector<Column> read_columns(Database& database) {
  std::vector<Column> columns;
  for (Query rows = database.query("SELECT id, kind, name, label FROM _column"); rows.next();) {
    columns.push_back({rows.integer(0), rows.text(1) == "param", rows.text(2), rows.text(3)});
  }
  return columns;
}

Columns::Columns(Database& database, std::span<const Objective> objectives)
    : database_(database), objectives_(objectives), columns_(read_columns(database)) {
  compose_statements();
}

void Columns::declare(const std::vector<std::string>& params) {
  for (const Objective& objective : objectives_) add(false, objective.metric);
  for (const std::string& name : params) add(true, name);
  replace_view();
}

void Columns::write_config(const TrialAdmitted& admitted) {
  Query insert =
      database_.query(config_sql_, admitted.config, admitted.key,
                      fmt::format("[{}]", admitted.trial.value), to_json(admitted.params));
  for (const Column& column : columns_) {
    if (column.is_param) insert.bind(value_in(admitted.params, column.name));
  }
  insert.next();
}

void Columns::write_metrics(const MetricsSummarized& summary) {
  bool added = false;
  Table finite = summary.latest;
  for (auto& [name, value] : finite) {
    added = add(false, name) || added;
    if (!std::isfinite(value.number().value_or(0))) value = Value();
  }
  if (added) replace_view();
  Query update = database_.query(metrics_sql_, to_json(finite));
  for (const Column& column : columns_) {
    if (column.is_param) continue;
    const std::size_t objective = objective_of(column.name);
    update.bind(objective < summary.reduced.size() ? Value(summary.reduced[objective])
                                                   : value_in(summary.latest, column.name));
  }
  update.bind(summary.trial);
  update.next();
}

std::size_t Columns::objective_of(const std::string& metric) const {
  return static_cast<std::size_t>(std::ranges::find(objectives_, metric, &Objective::metric) -
                                  objectives_.begin());
}

bool Columns::add(bool is_param, const std::string& name) {
  const bool is_objective = !is_param && objective_of(name) < objectives_.size();
  if ((columns_.size() >= kMostColumns && !is_objective) ||
      std::ranges::any_of(columns_, [&](const Column& column) {
        return column.is_param == is_param && column.name == name;
      })) {
    return false;
  }
  const std::string kind = is_param ? "param" : "metric";
  Column column{std::ssize(columns_) + 1, is_param, name, name};
  while (is_taken(columns_, column.label)) column.label.insert(0, kind + ".");
  database_.run("INSERT INTO _column VALUES (?, ?, ?, ?)", column.id, kind, name, column.label);
  // A parameter's column declares no type, because a type could turn the text "007" into a number.
  database_.execute(is_param ? fmt::format("ALTER TABLE _config ADD COLUMN c{}", column.id)
                             : fmt::format("ALTER TABLE _trial ADD COLUMN c{} REAL", column.id));
  columns_.push_back(std::move(column));
  return true;
}

void Columns::replace_view() {
  std::vector<Column> ordered = columns_;
  std::ranges::stable_sort(ordered, {}, [&](const Column& column) {
    if (column.is_param) return objectives_.size();
    const std::size_t objective = objective_of(column.name);
    return objective < objectives_.size() ? objective : objective + 1;
  });
  std::string sql = "CREATE VIEW results AS SELECT t.id, t.state, t.objective, t.duration_s";
  for (const Column& column : ordered) {
    sql += fmt::format(", {}.c{} AS {}", column.is_param ? "c" : "t", column.id,
                       identifier(column.label));
  }
  sql += " FROM _trial t LEFT JOIN _config c ON c.id = t.config_id";
  if (database_.value("SELECT sql FROM sqlite_master WHERE name = 'results'") != sql) {
    database_.execute("DROP VIEW results; " + sql);
  }
  compose_statements();
}

void Columns::compose_statements() {
  std::string names;
  std::string places;
  std::string assignments;
  for (const Column& column : columns_) {
    if (column.is_param) {
      names += fmt::format(", c{}", column.id);
      places += ", ?";
    } else {
      assignments += fmt::format(", c{} = ?", column.id);
    }
  }
  config_sql_ = fmt::format(
      "INSERT INTO _config(id, key, trials, params{}) VALUES (?, ?, ?, ?{}) ON CONFLICT(id) DO "
      "UPDATE SET in_space = 1, discarded = 0, params = excluded.params, "
      "trials = rtrim(trials, ']') || ',' || substr(excluded.trials, 2)",
      names, places);
  metrics_sql_ = fmt::format("UPDATE _trial SET metrics = ?{} WHERE id = ?", assignments);
}

}  // namespace winnow::store
