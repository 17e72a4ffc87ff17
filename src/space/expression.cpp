#include "space/expression.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <cmath>
#include <mutex>

#include "base/error.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace winnow::space {
namespace {

void set_result(sqlite3_context* context, double number, bool whole) {
  if (const auto integer = whole ? exact_integer(number) : std::nullopt) {
    sqlite3_result_int64(context, *integer);
  } else {
    sqlite3_result_double(context, number);  // SQLite turns NaN into NULL.
  }
}

bool is_number(sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

template <double (*Round)(double)>
void to_whole(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_numeric_type(arguments[0]) == SQLITE_INTEGER) {
    sqlite3_result_value(context, arguments[0]);
  } else if (is_number(arguments[0])) {
    set_result(context, Round(sqlite3_value_double(arguments[0])), true);
  }
}

void power(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  if (!is_number(arguments[0]) || !is_number(arguments[1])) return;
  const double result =
      std::pow(sqlite3_value_double(arguments[0]), sqlite3_value_double(arguments[1]));
  set_result(context, result,
             sqlite3_value_type(arguments[0]) == SQLITE_INTEGER &&
                 sqlite3_value_type(arguments[1]) == SQLITE_INTEGER);
}

// All expressions share this connection. It has no tables, and translation lets no query through.
struct SharedConnection {
  SharedConnection() {
    constexpr int kLongestText = 1 << 20;
    sqlite3_limit(database.getHandle(), SQLITE_LIMIT_LENGTH, kLongestText);
    // SQLite's own versions return 256.0, which a script that wants an integer refuses.
    const auto replace = [&](const char* name, int arguments, auto function) {
      database.createFunction(name, arguments, true, nullptr, function);
    };
    replace("floor", 1, to_whole<::floor>);
    replace("ceil", 1, to_whole<::ceil>);
    replace("ceiling", 1, to_whole<::ceil>);
    replace("trunc", 1, to_whole<::trunc>);
    replace("round", 1, to_whole<::round>);
    replace("pow", 2, power);
    replace("power", 2, power);
  }

  std::mutex mutex;
  SQLite::Database database{":memory:", SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX};
};

std::shared_ptr<SharedConnection> shared_connection() {
  static const auto connection = std::make_shared<SharedConnection>();
  return connection;
}

void bind(SQLite::Statement& statement, int slot, const Value* value) {
  if (value == nullptr || value->is_null()) {
    statement.bind(slot);
    return;
  }
  match(
      value->data(), [&](bool flag) { statement.bind(slot, flag ? 1 : 0); },
      [&](std::int64_t integer) { statement.bind(slot, integer); },
      [&](double real) { statement.bind(slot, real); },
      [&](const auto&) { statement.bind(slot, to_text(*value)); });
}

bool is_true(const Value& value) {
  return value == true || value.number().value_or(0) != 0;
}

}  // namespace

struct Expression::Prepared {
  explicit Prepared(const Translation& translation) {
    const std::scoped_lock lock(connection->mutex);
    statement = std::make_unique<SQLite::Statement>(connection->database,
                                                    "SELECT (" + translation.sql + ")");
    for (std::size_t i = 0; i < translation.reals.size(); ++i) {
      statement->bind(fmt::format(":real{}", i), translation.reals[i]);
    }
    while (slots.size() < translation.uses.size())
      slots.push_back(statement->getIndex(fmt::format(":name{}", slots.size()).c_str()));
  }
  ~Prepared() {
    const std::scoped_lock lock(connection->mutex);
    statement.reset();
  }
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

  std::shared_ptr<SharedConnection> connection = shared_connection();
  std::unique_ptr<SQLite::Statement> statement;
  std::vector<int> slots;  // Each used name has one SQL parameter index.
};

Expression::Expression(std::string_view text, std::span<const std::string> names)
    : translation_(std::make_shared<const Translation>(translate(text, names))) {
  try {
    prepared_ = std::make_shared<Prepared>(*translation_);
  } catch (const SQLite::Exception& error) {
    // SQLite's message would quote the translation, which the user has never seen.
    const std::string_view message = error.what();
    const bool syntax = message.ends_with("syntax error") || message == "incomplete input";
    throw InputError(
        fmt::format("{} is not a valid expression: {}", quote(text),
                    syntax ? "an operator or a value is missing" : printable(message)));
  }
}

Value Expression::evaluate(const Table& values) const {
  if (translation_->sql == ":name0 ") {
    const Value* value = find(values, uses()[0]);
    return value != nullptr ? *value : Value();
  }
  const std::scoped_lock lock(prepared_->connection->mutex);
  SQLite::Statement& statement = *prepared_->statement;
  statement.tryReset();
  for (std::size_t i = 0; i < uses().size(); ++i) {
    bind(statement, prepared_->slots[i], find(values, uses()[i]));
  }
  if (statement.tryExecuteStep() != SQLITE_ROW) {
    throw InputError(
        fmt::format("cannot compute {}: {}", quote(text()), printable(statement.getErrorMsg())));
  }
  const SQLite::Column result = statement.getColumn(0);
  if (result.isInteger()) {
    return translation_->is_condition ? Value(result.getInt64() != 0) : result.getInt64();
  }
  if (result.isFloat()) return result.getDouble();
  return result.isNull() ? Value() : Value(result.getString());
}

bool Expression::holds(const Table& values) const {
  return is_true(evaluate(values));
}

bool Expression::is_false(const Table& values) const {
  const Value value = evaluate(values);
  return !value.is_null() && !is_true(value);
}

}  // namespace winnow::space
