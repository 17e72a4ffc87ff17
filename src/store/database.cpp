#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/error.h"
#include "base/json.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "model/trial_store.h"
#include "os/disk.h"
#include "os/files.h"
#include "store/sqlite_setup.h"

namespace winnow::store {
namespace {

std::string uri_of(const std::string& path, std::string_view options) {
  const std::string escaped =
      replace_all(replace_all(replace_all(path, "%", "%25"), "?", "%3F"), "#", "%23");
  return fmt::format("file://{}?{}", escaped, options);
}

}  // namespace

void set_up_sqlite() {
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);  // Otherwise every allocation takes a lock.
}

void Query::bind(const Digest& key) {
  const std::string bytes = key.bytes();
  statement_.bind(++bound_, static_cast<const void*>(bytes.data()), static_cast<int>(bytes.size()));
}

void Query::bind(const Value& value) {
  match(
      value.data(), [&](std::monostate) { statement_.bind(++bound_); },
      [&](const List&) { bind(to_json(value)); }, [&](const Table&) { bind(to_json(value)); },
      [&](const auto& scalar) { this->bind(scalar); });
}

Value Query::operator[](int column) const {
  const SQLite::Column cell = at(column);
  if (cell.isInteger()) return cell.getInt64();
  if (cell.isFloat()) return cell.getDouble();
  return cell.isNull() ? Value() : Value(cell.getString());
}

Value Query::json(int column) const {
  return parse_json(text(column)).value_or(Value());
}

List Query::row() const {
  List cells;
  cells.reserve(static_cast<std::size_t>(statement_.getColumnCount()));
  for (int i = 0; i < statement_.getColumnCount(); ++i) cells.push_back((*this)[i]);
  return cells;
}

std::vector<std::string> Query::column_names() const {
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(statement_.getColumnCount()));
  for (int i = 0; i < statement_.getColumnCount(); ++i) {
    names.emplace_back(statement_.getColumnName(i));
  }
  return names;
}

Database::Database(const std::string& path, int flags, std::string_view options)
    : connection_(uri_of(path, options), flags | SQLite::OPEN_URI | SQLite::OPEN_NOMUTEX) {}

SQLite::Statement& Database::prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second;
  return statements_.try_emplace(std::string(sql), connection_, std::string(sql)).first->second;
}

std::string identifier(std::string_view name) {
  return '"' + replace_all(name, "\"", "\"\"") + '"';
}

void throw_damaged(const std::string& path, std::string_view how) {
  throw StoreError(fmt::format(
      "{} is damaged: {}; restore the directory from a copy, or start anew with run --fresh",
      os::shown(path), how));
}

void throw_full(const std::string& path) {
  throw DiskFull(
      fmt::format("the disk that holds {} is full; make room, then run the same command again",
                  os::shown(path)));
}

void rethrow(const SQLite::Exception& error, const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path();
  switch (error.getErrorCode() & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL: throw StoreLocked();
    case SQLITE_FULL: throw_full(path);
    case SQLITE_NOTADB:
      throw StoreError(os::shown(path) + " is not a winnow database, nor an SQLite file at all");
    case SQLITE_CORRUPT: throw_damaged(path, "it is truncated or partly overwritten");
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT: throw_damaged(path, printable(error.what()));
    default:
      if (os::is_writable(folder) && os::free_space(folder).value_or(kGiB) < 64 * kKiB) {
        throw_full(path);
      }
      throw StoreError(fmt::format("cannot use {}: {}", os::shown(path), printable(error.what())));
  }
}

}  // namespace winnow::store
