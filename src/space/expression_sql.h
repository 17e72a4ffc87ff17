// Turns an expression into SQL, token by token. Nothing passes that is not a known keyword, a
// deterministic function, an operator, a literal or a declared name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::space {

struct Translation {
  std::string sql;
  std::vector<std::string> uses;  // the name that :name0 stands for, then :name1, and so on
  /// What :real0 and so on stand for. SQLite can read a literal as a neighbouring float.
  std::vector<double> reals;
  std::vector<std::size_t> positions;
  std::vector<std::string> conjuncts;
  bool is_condition = false;  // its outermost operator compares, or joins conditions
  bool sees_nulls = false;    // it has a word such as "is" or "coalesce"
};

/// Throws InputError, without a place.
Translation translate(std::string_view text, std::span<const std::string> names);

}  // namespace winnow::space
