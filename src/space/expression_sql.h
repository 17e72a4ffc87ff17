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
  std::vector<std::string> uses;  // the name that ?1 stands for, then ?2, and so on
};

/// Throws InputError, without a place.
Translation translate(std::string_view text, std::span<const std::string> names);

}  // namespace winnow::space
