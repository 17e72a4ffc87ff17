#include "space/expression.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "space/expression_sql.h"

namespace winnow::space {
namespace {

// Shared by all expressions. It has no table, and the translation lets no query through.
std::shared_ptr<SQLite::Database> calculator() {
  static const auto database = [] {
    auto memory = std::make_shared<SQLite::Database>(":memory:", SQLite::OPEN_READWRITE);
    constexpr int kLongestText = 1 << 20;
    sqlite3_limit(memory->getHandle(), SQLITE_LIMIT_LENGTH, kLongestText);
    return memory;
  }();
  return database;
}

}  // namespace

struct Expression::Prepared {
  Prepared(std::string_view source, const Translation& translation)
      : text(source), statement(*database, "SELECT (" + translation.sql + ")") {
    for (std::size_t i = 0; i < translation.reals.size(); ++i) {
      statement.bind(fmt::format(":real{}", i), translation.reals[i]);
    }
    for (std::size_t i = 0; i < translation.uses.size(); ++i) {
      positions.push_back(statement.getIndex(fmt::format(":name{}", i).c_str()));
    }
  }

  std::string text;
  std::shared_ptr<SQLite::Database> database = calculator();
  SQLite::Statement statement;
  std::vector<int> positions;  // of each name that it uses
};

Expression::Expression(std::string_view text, std::span<const std::string> names) {
  const Translation translation = translate(text, names);
  uses_ = translation.uses;
  try {
    prepared_ = std::make_shared<Prepared>(text, translation);
  } catch (const SQLite::Exception& error) {
    // SQLite would quote the translation, which the user has never seen.
    const std::string_view said = error.what();
    const bool syntax = said.ends_with("syntax error") || said == "incomplete input";
    throw InputError(fmt::format("{} is not a valid expression: {}", quote(text),
                                 syntax ? "an operator or a value is missing" : printable(said)));
  }
}

Value Expression::evaluate(const Table& values) const {
  SQLite::Statement& statement = prepared_->statement;
  statement.tryReset();
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    const int position = prepared_->positions[i];
    const Value* value = find(values, uses_[i]);
    if (value == nullptr || value->is_null()) {
      statement.bind(position);
      continue;
    }
    match(
        value->data(), [&](bool flag) { statement.bind(position, flag ? 1 : 0); },
        [&](std::int64_t integer) { statement.bind(position, integer); },
        [&](double real) { statement.bind(position, real); },
        [&](const auto&) { statement.bind(position, spell(*value)); });
  }
  if (statement.tryExecuteStep() != SQLITE_ROW) {
    throw InputError(
        fmt::format("cannot compute {}: {}", quote(prepared_->text), statement.getErrorMsg()));
  }
  const SQLite::Column result = statement.getColumn(0);
  if (result.isInteger()) return result.getInt64();
  if (result.isFloat()) return result.getDouble();
  return result.isNull() ? Value() : Value(result.getString());
}

bool Expression::holds(const Table& values) const {
  return evaluate(values).number().value_or(0) != 0;
}

}  // namespace winnow::space
