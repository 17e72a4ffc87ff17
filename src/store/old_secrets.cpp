#include "store/old_secrets.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"

namespace winnow::store {
namespace {

struct Place {
  const char* table;
  const char* view;
  std::vector<std::string> columns;  // Each holds JSON.
};

std::array<Place, 3> places() {
  return {Place{"_run", "runs", {"facts", "definition"}},
          Place{"_attempt", "attempts", {"command", "variables"}},
          Place{"_worker", "workers", {"command"}}};
}

Value hide_variables(Value variables) {
  if (auto* list = variables.get<List>()) {
    for (Value& variable : *list) {
      const std::string text = to_text(variable);
      const std::string name = text.substr(0, text.find('='));
      if (name != text) variable = name + "=" + hide_variable(name, text.substr(name.size() + 1));
    }
  }
  return variables;
}

// The arguments are a column's value and its name.
void hide(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto text_of = [&](int index) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(arguments[index]));
    return std::string_view(text != nullptr ? text : "");
  };
  const Value stored = parse_json(text_of(0)).value_or(Value());
  const Value hidden = text_of(1) == "variables" ? hide_variables(stored) : hide_secrets_in(stored);
  if (hidden == stored) {
    sqlite3_result_value(context, arguments[0]);
  } else {
    sqlite3_result_text(context, to_json(hidden).c_str(), -1, SQLITE_TRANSIENT);
  }
}

void add_function(Database& database) {
  database.connection().createFunction("hide_secrets", 2, true, nullptr, hide);
}

void add_temporary_view(Database& database, const std::string& name, const Place& place) {
  std::vector<std::string> columns;
  for (Query row = database.query("SELECT name FROM pragma_table_info(?, 'main')", name);
       row.next();) {
    const std::string column = row.text(0);
    columns.push_back(std::ranges::count(place.columns, column) > 0
                          ? fmt::format("hide_secrets({0}, '{0}') AS {0}", column)
                          : identifier(column));
  }
  if (columns.empty()) return;
  database.execute(
      fmt::format("CREATE TEMP VIEW {0} AS SELECT {1} FROM main.{0}", name, join(columns, ", ")));
}

}  // namespace

void remove_old_secrets(Database& database) {
  add_function(database);
  for (const Place& place : places()) {
    for (const std::string& column : place.columns) {
      database.execute(fmt::format(
          "UPDATE {0} SET {1} = hide_secrets({1}, '{1}') WHERE {1} <> hide_secrets({1}, '{1}')",
          place.table, column));
    }
  }
}

void hide_old_secrets(Database& database) {
  add_function(database);
  database.execute("PRAGMA temp_store = MEMORY");
  for (const Place& place : places()) {
    add_temporary_view(database, place.table, place);
    add_temporary_view(database, place.view, place);
  }
}

}  // namespace winnow::store
