// A document holds a sweep's settings as written, each with the place it came from. Files and flags
// both end up here, so that they are validated once and errors can point at either.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/amount.h"
#include "base/error.h"
#include "base/names.h"
#include "base/units.h"
#include "base/value.h"

namespace winnow::config {

struct DocumentNode {
  enum class Kind : std::uint8_t {
    kScalar,
    kArray,
    kGroup,   // A header or a dotted key makes this kind of table.
    kInline,  // Braces make this kind of table.
  };

  Kind kind = Kind::kGroup;
  std::string origin{};  // This is a place such as "sweep.toml:14", or a flag.
  std::string key{};     // An item has the key of its array.
  Value scalar{};
  std::vector<DocumentNode> children{};  // They are in the order written.
  std::string as_written{};  // A value from -p keeps its text here, if winnow would write another.
  std::string comment{};     // `write_toml` puts this after the value.

  [[nodiscard]] bool is_scalar() const { return kind == Kind::kScalar; }
  [[nodiscard]] bool is_array() const { return kind == Kind::kArray; }
  [[nodiscard]] bool is_group() const { return kind == Kind::kGroup; }
  [[nodiscard]] bool is_table() const { return is_group() || kind == Kind::kInline; }
  [[nodiscard]] const DocumentNode* find(std::string_view name) const;
  /// Puts `value` at `path`, making groups on the way and replacing what is there.
  void set(const std::vector<std::string>& path, DocumentNode value);
  /// Sets the key of this node and, if it is an array, of its items.
  void set_key(const std::string& name);
  /// Returns the content without the origins.
  [[nodiscard]] Value plain() const;

  /// Throws InputError, with this node's origin.
  [[noreturn]] void fail(std::string_view problem) const;
  /// Calls `read`, and adds this node's origin to any InputError that it throws.
  template <class Read>
  auto with_origin(Read read, std::string_view subject = "") const {
    try {
      return read();
    } catch (const InputError& error) {
      fail(std::string(subject) + error.what());
    }
  }

  // Each of these fails unless the node is what it asks for.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::string text_or_number() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] const Value& number() const;
  [[nodiscard]] double real() const { return number().number().value_or(0); }
  [[nodiscard]] std::int64_t integer(std::int64_t min = INT64_MIN,
                                     std::int64_t max = INT64_MAX) const;
  [[nodiscard]] Amount amount() const;
  [[nodiscard]] Bytes size() const;
  [[nodiscard]] Seconds duration() const;
  [[nodiscard]] const std::vector<DocumentNode>& entries() const;
  /// Visits each node below this table that is not a table, with its dotted name.
  void for_each_leaf(
      const std::function<void(const std::string&, const DocumentNode&)>& visit) const;
  /// Returns the items of an array, or else the node itself.
  [[nodiscard]] std::span<const DocumentNode> one_or_more() const;
  /// Returns `one_or_more` of an entry, or nothing if the entry is missing.
  [[nodiscard]] std::span<const DocumentNode> items_of(std::string_view name) const;
  /// Returns the index of the node's text in `words`, whatever its letter case.
  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> words) const;
  template <class Enum>
  [[nodiscard]] Enum choice() const {
    return static_cast<Enum>(one_of(kNames<Enum>));
  }

  /// Fails unless this is a table whose keys are all in `known`. `where` completes "unknown key
  /// 'x' ...".
  void allow_keys(std::string_view where, std::span<const std::string_view> known) const;
  void allow_keys(std::string_view where, std::initializer_list<std::string_view> known) const {
    allow_keys(where, std::span(known));
  }

 private:
  [[noreturn]] void fail_expected(std::string_view what) const;
};

DocumentNode scalar_node(Value value, std::string origin);
/// Returns the node that TOML would give for the value, with each table in braces.
DocumentNode node_of(const Value& value, const std::string& origin);
DocumentNode array_node(std::string origin, const List& scalars = {});

}  // namespace winnow::config
