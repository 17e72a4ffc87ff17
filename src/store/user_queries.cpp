#include "store/user_queries.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "space/expression.h"
#include "store/columns.h"
#include "store/confirmation.h"
#include "store/ranking.h"

namespace winnow::store {
namespace {

// A selection may name the columns of `results`, then those that only `trials` has.
class Names {
 public:
  explicit Names(Database& database)
      : all_(database.query("SELECT * FROM results").column_names()),
        own_(all_.size()),
        shown_(own_) {
    if (find_baseline(database) && position("gain") == all_.size()) {
      all_.emplace_back("gain");
      ++shown_;
    }
    if (read_last_race_settings(database) && position("confirms") == all_.size()) {
      all_.emplace_back("confirms");
      ++shown_;
    }
    for (const char* name : {"reason", "config_id", "repeat", "attempts", "node", "started_at",
                             "finished_at", "in_space"}) {
      if (std::ranges::count(all_, name) == 0) all_.emplace_back(name);
    }
    for (const char* name : {"is_baseline", "confirms", "steps_run"}) {
      if (database.integer("PRAGMA user_version") >= 3 && position(name) == all_.size())
        all_.emplace_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }
  [[nodiscard]] std::size_t shown() const { return shown_; }
  [[nodiscard]] std::size_t position(const std::string& name) const {
    return static_cast<std::size_t>(std::ranges::find(all_, name) - all_.begin());
  }

  [[nodiscard]] std::string select() const {
    std::string sql = "SELECT r.*";
    for (std::size_t i = own_; i < all_.size(); ++i)
      sql += (all_[i] == "in_space" ? ", c." : ", t.") + all_[i];
    return sql +
           ", t.params FROM results r JOIN trials t ON t.id = r.id JOIN _config c ON c.id = "
           "t.config_id";
  }

  // Rows without a value come last either way.
  [[nodiscard]] std::string order_by(const std::string& sort) const {
    const bool descending = position(sort) == all_.size() && sort.starts_with('-');
    const std::string name = descending ? sort.substr(1) : sort;
    if (position(name) == all_.size()) {
      const std::string hint = suggest(name, all_);
      throw InputError(
          fmt::format("--sort: there is no column {}{}", quote(name),
                      hint.empty() ? "; there are " + printable(join(all_, ", ")) : hint));
    }
    return fmt::format(" ORDER BY {} {} NULLS LAST, r.id", position(name) + 1,
                       descending ? "DESC" : "ASC");
  }

 private:
  std::vector<std::string> all_;
  std::size_t own_;  // So many are columns of `results`.
  std::size_t shown_;
};

int authorize(void* /*context*/, int action, const char* first, const char* /*second*/,
              const char* /*schema*/, const char* /*view*/) {
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_FUNCTION:
    case SQLITE_RECURSIVE: return SQLITE_OK;
    case SQLITE_PRAGMA: return lowercase(first) == "table_info" ? SQLITE_OK : SQLITE_DENY;
    // SQLite asks for this when it first sets up a function such as json_each.
    case SQLITE_UPDATE: return std::string_view(first) == "sqlite_master" ? SQLITE_OK : SQLITE_DENY;
    default: return SQLITE_DENY;
  }
}

const char* hint_for(std::string_view error, std::string_view query) {
  if (error.starts_with("no such table"))
    return "; the views are trials, results, configs, attempts, workers, metrics and runs";
  const bool has_quotes = query.find('"') != std::string_view::npos;
  return error.starts_with("no such column") && has_quotes
             ? "; double quotes are for the names of columns, and single quotes for text"
             : "";
}

// Lets statements only read, for as long as it lives. It also keeps SQLite from taking a misspelt
// column in double quotes for text.
class ReadingOnly {
 public:
  explicit ReadingOnly(Database& database) : handle_(database.connection().getHandle()) {
    sqlite3_set_authorizer(handle_, authorize, nullptr);
    sqlite3_db_config(handle_, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  }
  ~ReadingOnly() { sqlite3_set_authorizer(handle_, nullptr, nullptr); }
  ReadingOnly(const ReadingOnly&) = delete;
  ReadingOnly& operator=(const ReadingOnly&) = delete;

  /// SQLite would run the first statement and drop the rest in silence.
  void check_one_statement(const std::string& text) const {
    int statements = 0;
    for (const char* rest = text.c_str(); *rest != '\0';) {
      sqlite3_stmt* statement = nullptr;
      const int code = sqlite3_prepare_v2(handle_, rest, -1, &statement, &rest);
      if (code != SQLITE_OK) throw SQLite::Exception(handle_, code);
      const bool reads = sqlite3_stmt_readonly(statement) != 0;
      if (statement != nullptr) ++statements;
      sqlite3_finalize(statement);
      if (!reads) throw SQLite::Exception("", SQLITE_AUTH);
    }
    if (statements != 1) throw InputError("the query must be one SQL statement");
  }

 private:
  sqlite3* handle_;
};

}  // namespace

void select_results(Database& database, const Selection& selection, bool alive, RowSink& sink) {
  const Names names(database);
  std::optional<space::Expression> filter;
  if (selection.where) filter.emplace(*selection.where, names.all());
  std::string sql = names.select();
  if (selection.only) sql += fmt::format(" WHERE r.id = {}", selection.only->value);
  sql += selection.sort ? names.order_by(*selection.sort) : " ORDER BY r.id";
  if (selection.limit && !filter) sql += fmt::format(" LIMIT {}", *selection.limit);
  std::vector<Column> params = read_columns(database);
  std::erase_if(params, [](const Column& column) { return !column.is_param; });

  Query rows = database.query(sql);
  sink.start({names.all().begin(), names.all().begin() + static_cast<int>(names.shown())});
  for (std::int64_t left = selection.limit.value_or(-1); left != 0 && rows.next();) {
    List row = rows.row();
    if (!alive && row[1] == "running") row[1] = "queued";
    if (filter) {
      Table values;
      for (const std::string& name : filter->uses()) {
        values.emplace_back(name, row[names.position(name)]);
      }
      if (!filter->holds(values)) continue;
    }
    // SQLite has no booleans or lists.
    const Value exact = parse_json(to_text(row.back())).value_or(Value());
    for (const Column& param : params) row.at(names.position(param.label)) = exact[param.name];
    row.resize(names.shown());
    sink.add(row);
    --left;
  }
}

void run_sql(Database& database, const std::string& text, RowSink& sink) {
  const ReadingOnly reading(database);
  try {
    reading.check_one_statement(text);
    SQLite::Statement statement(database.connection(), text);
    Query rows(statement);
    bool more = rows.next();
    sink.start(rows.column_names());
    for (; more; more = rows.next()) sink.add(rows.row());
  } catch (const SQLite::Exception& error) {
    const int code = error.getErrorCode();
    const std::string_view said = error.what();
    if (code == SQLITE_AUTH || said == "not authorized" || said.ends_with("because it is a view")) {
      throw InputError("the query may only read; sweep.db is not changed through SQL");
    }
    if (code != SQLITE_ERROR && code != SQLITE_TOOBIG && code != SQLITE_MISMATCH) throw;
    throw InputError("in the query: " + printable(said) + hint_for(said, text));
  }
}

}  // namespace winnow::store
