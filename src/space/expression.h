// Conditions over named values. The language is SQLite's, less the places where it would quietly
// mean something else to a reader who thinks in Python: those are errors that say what to write.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "space/expression_sql.h"

namespace winnow::space {

class Expression {
 public:
  /// `names` are the values that it may refer to. Throws InputError, without a place.
  Expression(std::string_view text, std::span<const std::string> names);

  /// Absent values are NULL. Booleans are 1 and 0, and lists and tables JSON text, except in the
  /// result of a condition or of a lone name. Any thread may call this.
  /// Throws InputError if SQLite cannot compute it, as on an integer overflow.
  [[nodiscard]] Value evaluate(const Table& values) const;
  // NULL is neither.
  [[nodiscard]] bool holds(const Table& values) const;
  [[nodiscard]] bool is_false(const Table& values) const;

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The texts that an outermost "and" joins, or else all of it.
  [[nodiscard]] const std::vector<std::string>& conjuncts() const { return translation_.conjuncts; }
  /// The names that it refers to, each once, and where they are in those it was given.
  [[nodiscard]] const std::vector<std::string>& uses() const { return translation_.uses; }
  [[nodiscard]] const std::vector<std::size_t>& positions() const { return translation_.positions; }
  /// Unless this is so, whatever it gives while some values are absent it also gives with any in
  /// their place, if that is not NULL.
  [[nodiscard]] bool sees_nulls() const { return translation_.sees_nulls; }

 private:
  struct Prepared;

  std::string text_;
  Translation translation_;
  std::shared_ptr<Prepared> prepared_;
};

}  // namespace winnow::space
