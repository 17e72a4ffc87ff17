#include "base/text.h"
#include "space/expression.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  if (lowercase(input).find("format") != std::string::npos ||
      lowercase(input).find("printf") != std::string::npos) {
    return;  // SQLite takes seconds over a width of two billion
  }
  const space::Expression expression(input, std::vector<std::string>{"a", "b-c", "s"});
  const Value whole = expression.evaluate({{"a", 3}, {"b-c", 0.5}, {"s", "[1]"}});
  // What lets a constraint exclude points before all their values are known.
  if (expression.sees_nulls() || !expression.is_false({{"a", 3}})) return;
  ensure(!whole.is_null() && whole != true,
         "a false condition stays false as values are filled in");
}
