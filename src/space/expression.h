// An expression computes a value from named values. The language is SQLite's, except that whatever
// would quietly mean something else in Python is an error that says what to write instead.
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
  /// The text may refer to `names`. Throws InputError, without a location.
  Expression(std::string_view text, std::span<const std::string> names);

  /// Absent values are NULL. Booleans are 1 and 0, and lists and tables are JSON text, except in
  /// the result of a condition or of a lone name. Any thread may call this. Throws InputError if
  /// SQLite cannot compute the result, as on an integer overflow.
  [[nodiscard]] Value evaluate(const Table& values) const;
  // A NULL result neither holds nor is false.
  [[nodiscard]] bool holds(const Table& values) const;
  [[nodiscard]] bool is_false(const Table& values) const;

  [[nodiscard]] const std::string& text() const { return translation_->text; }
  /// Returns the parts that an outermost "and" joins, or else the whole text.
  [[nodiscard]] const std::vector<std::string>& conjuncts() const {
    return translation_->conjuncts;
  }
  /// These return each name that the text refers to, once, and its position in `names`.
  [[nodiscard]] const std::vector<std::string>& uses() const { return translation_->uses; }
  [[nodiscard]] const std::vector<std::size_t>& positions() const {
    return translation_->positions;
  }
  /// Returns whether the expression can test for NULL. If it cannot, a result other than NULL that
  /// it gives while some values are absent stays the same once they are filled in.
  [[nodiscard]] bool sees_nulls() const { return translation_->sees_nulls; }

 private:
  struct Prepared;

  // Both are shared, because a constraint is copied to every parameter that it names.
  std::shared_ptr<const Translation> translation_;
  std::shared_ptr<Prepared> prepared_;
};

}  // namespace winnow::space
