// A value is what a parameter or a piece of JSON can be: null, a boolean, an integer, a float,
// text, a list, or a table that keeps its order. Integers and floats stay apart.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace winnow {

class Value;
using List = std::vector<Value>;
using Table = std::vector<std::pair<std::string, Value>>;

class Value {
 public:
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Table>;

  Value() = default;
  Value(bool flag) : data_(flag) {}
  template <std::integral Integer>
  Value(Integer integer) : data_(static_cast<std::int64_t>(integer)) {}
  Value(double real) : data_(real) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(List list) : data_(std::move(list)) {}
  Value(Table table) : data_(std::move(table)) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  template <class Range>
  static Value list_of(const Range& items) {
    return List(items.begin(), items.end());
  }

  [[nodiscard]] const Data& data() const { return data_; }
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }
  template <class T>
  [[nodiscard]] const T* get() const {
    return std::get_if<T>(&data_);
  }
  template <class T>
  [[nodiscard]] T* get() {
    return std::get_if<T>(&data_);
  }
  /// Returns the content, or an empty T if the value is something else.
  template <class T>
  [[nodiscard]] const T& or_empty() const {
    static const T empty{};
    const T* content = get<T>();
    return content != nullptr ? *content : empty;
  }
  /// Returns the value of an integer or a float.
  [[nodiscard]] std::optional<double> number() const;
  /// Returns a table's entry, or null if there is none.
  const Value& operator[](std::string_view name) const;

  bool operator==(const Value& other) const;

 private:
  Data data_;
};

const Value* find(const Table& table, std::string_view name);

/// Writes a value as a trial gets it: text as it is, numbers exactly, and the rest as JSON.
std::string to_text(const Value& value);

/// Returns equal text for values that mean the same: 1 and 1.0, or tables in another order, but not
/// "1" or true. Stored keys derive from this text, so it must never change.
std::string canonical(const Value& value);

/// Makes the tables along `path`. None of those keys may already hold something else.
void insert_at(Table& table, std::span<const std::string> path, const Value& value);
/// Splits the name at its dots, unless the part before some dot is a name in `flat` too.
std::vector<std::string> path_in(const Table& flat, const std::string& name);
/// Turns {"model.lr": 1} into {"model": {"lr": 1}}.
Table nest(const Table& flat);

}  // namespace winnow
