// The translator turns an expression into SQL, token by token. It accepts only known keywords,
// deterministic functions, operators, literals and declared names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::space {

struct Translation {
  struct Inequality {
    std::string lower;
    std::string higher;
  };

  std::string text;
  std::string sql;
  std::vector<std::string> uses;  // The SQL calls these :name0, :name1 and so on.
  std::vector<std::size_t> positions;
  /// The SQL calls these :real0 and so on, because SQLite may read a literal as a nearby float.
  std::vector<double> reals;
  std::vector<std::string> conjuncts;
  std::optional<Inequality> inequality;  // It is set if the whole text is one, such as "a < 2".
  bool is_condition = false;             // The outermost operator compares, or joins conditions.
  bool sees_nulls = false;               // The text has a word such as "is" or "coalesce".
};

/// Throws InputError, without a location.
Translation translate(std::string_view text, std::span<const std::string> names);
/// Returns each name that the text refers to, be it among `known` or not. Throws as `translate`.
std::vector<std::string> find_names(std::string_view text, std::span<const std::string> known);

}  // namespace winnow::space
