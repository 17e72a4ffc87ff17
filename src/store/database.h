// Database is a connection to sweep.db that prepares each statement once. It is private to store/.
//
// No process that has the database open may open its files in any other way: closing that
// descriptor would drop SQLite's locks.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/digest.h"
#include "base/ids.h"
#include "base/names.h"
#include "base/value.h"

namespace winnow::store {

/// A Query is one use of a prepared statement. Destroying it releases the statement's locks.
class Query {
 public:
  template <class... Arguments>
  explicit Query(SQLite::Statement& statement, const Arguments&... arguments)
      : statement_(statement) {
    (bind(arguments), ...);
  }
  ~Query() { statement_.tryReset(); }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;

  // Each of these binds the next parameter.
  void bind(std::int64_t integer) { statement_.bind(++bound_, integer); }
  void bind(bool flag) { statement_.bind(++bound_, flag ? 1 : 0); }
  void bind(double real) { statement_.bind(++bound_, real); }
  void bind(const std::string& text) { statement_.bind(++bound_, text); }
  void bind(const Digest& key);
  /// Binds booleans as 1 and 0, and lists and tables as JSON.
  void bind(const Value& value);
  template <class Tag>
  void bind(Id<Tag> id) {
    bind(id.value);
  }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void bind(Enum word) {
    bind(std::string(name_of(word)));
  }
  template <class T>
  void bind(const std::optional<T>& maybe) {
    if (maybe) {
      bind(*maybe);
    } else {
      statement_.bind(++bound_);
    }
  }

  /// Goes to the next row, and returns whether there is one.
  bool next() { return statement_.executeStep(); }
  [[nodiscard]] Value operator[](int column) const;
  [[nodiscard]] std::int64_t integer(int column) const { return at(column).getInt64(); }
  [[nodiscard]] std::string text(int column) const { return at(column).getString(); }
  [[nodiscard]] Value json(int column) const;
  [[nodiscard]] List row() const;
  [[nodiscard]] std::vector<std::string> column_names() const;

 private:
  [[nodiscard]] SQLite::Column at(int column) const { return statement_.getColumn(column); }

  SQLite::Statement& statement_;
  int bound_ = 0;
};

class Database {
 public:
  /// `options` is the query of an SQLite URI.
  Database(const std::string& path, int flags, std::string_view options = "");

  template <class... Arguments>
  Query query(std::string_view sql, const Arguments&... arguments) {
    return Query(prepare(sql), arguments...);
  }
  template <class... Arguments>
  void run(std::string_view sql, const Arguments&... arguments) {
    query(sql, arguments...).next();
  }
  /// Returns the first column of the first row, or null if there is no row.
  template <class... Arguments>
  Value value(std::string_view sql, const Arguments&... arguments) {
    Query rows = query(sql, arguments...);
    return rows.next() ? rows[0] : Value();
  }
  std::int64_t integer(std::string_view sql) { return value(sql).or_empty<std::int64_t>(); }
  /// Runs any number of statements, without caching them.
  void execute(const std::string& sql) { connection_.exec(sql); }

  /// `begin` is a BEGIN statement. Rolls back if `work` or the commit throws.
  template <class Work>
  void transact(std::string_view begin, Work work) {
    run(begin);
    try {
      work();
      run("COMMIT");
    } catch (...) {
      connection_.tryExec("ROLLBACK");
      throw;
    }
  }

  SQLite::Database& connection() { return connection_; }

 private:
  SQLite::Statement& prepare(std::string_view sql);

  SQLite::Database connection_;
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, SQLite::Statement, Hash, std::equal_to<>> statements_;
};

/// Quotes `name` as an SQL identifier.
std::string identifier(std::string_view name);

/// Throws what the error means to a user of the database at `path`: StoreLocked or StoreError.
[[noreturn]] void rethrow(const SQLite::Exception& error, const std::string& path);
[[noreturn]] void throw_damaged(const std::string& path, std::string_view how);
[[noreturn]] void throw_full(const std::string& path);

/// Runs `work`, and converts SQLite's exceptions as `rethrow` does.
template <class Work>
auto guarded(const std::string& path, Work work) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    rethrow(error, path);
  }
}

}  // namespace winnow::store
