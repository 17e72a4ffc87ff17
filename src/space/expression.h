// Conditions over named values. The language is SQLite's, less the places where it would quietly
// mean something else to a reader who thinks in Python: those are errors that say what to write.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace winnow::space {

class Expression {
 public:
  /// `names` are the values that it may refer to. Throws InputError, without a place.
  Expression(std::string_view text, std::span<const std::string> names);

  /// Absent values are NULL. Booleans are 1 and 0; lists and tables are JSON text.
  /// Throws InputError if SQLite cannot compute it, as on an integer overflow.
  [[nodiscard]] Value evaluate(const Table& values) const;
  /// Whether it is true: neither 0 nor NULL.
  [[nodiscard]] bool holds(const Table& values) const;
  /// The names that it refers to, each once.
  [[nodiscard]] const std::vector<std::string>& uses() const { return uses_; }

 private:
  struct Prepared;

  std::vector<std::string> uses_;
  std::shared_ptr<Prepared> prepared_;
};

}  // namespace winnow::space
