// A sweep's settings as written, each with the place it came from. Files and flags both end up
// here, so that they are validated once and errors can point at either.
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
    kGroup,   // a table made by a header or by dotted keys
    kInline,  // a table in braces
  };

  Kind kind = Kind::kGroup;
  std::string origin{};  // "sweep.toml:14", or a flag
  std::string key{};     // for an item, that of its array
  Value scalar{};
  std::vector<DocumentNode> children{};  // in the order written
  std::string typed{};   // A value from -p keeps its spelling here, where that is not winnow's own.
  std::string remark{};  // a comment, for when it is written out

  [[nodiscard]] bool is_table() const { return kind == Kind::kGroup || kind == Kind::kInline; }
  [[nodiscard]] const DocumentNode* find(std::string_view name) const;
  /// Puts `value` at `path`, making groups on the way and replacing what is there.
  void set(std::span<const std::string> path, DocumentNode value);
  /// The same content without places.
  [[nodiscard]] Value plain() const;

  /// Throws InputError, with this node's place.
  [[noreturn]] void fail(std::string_view problem) const;
  /// Gives this node's place to any InputError that `read` throws.
  template <class Read>
  auto locating(Read read, std::string_view subject = "") const {
    try {
      return read();
    } catch (const InputError& error) {
      fail(std::string(subject) + error.what());
    }
  }

  // Each of these fails unless the node is what it asks for.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] const Value& number() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least) const;
  [[nodiscard]] Amount amount() const;
  [[nodiscard]] Bytes size() const;
  [[nodiscard]] Seconds duration() const;
  [[nodiscard]] const std::vector<DocumentNode>& entries() const;
  /// Visits what is not a table, below this table, with its dotted name.
  void for_each_leaf(
      const std::function<void(const std::string&, const DocumentNode&)>& visit) const;
  /// The items of an array, or else the node itself.
  [[nodiscard]] std::span<const DocumentNode> one_or_more() const;
  /// Letter case makes no difference.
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
  [[noreturn]] void expected(std::string_view what) const;
};

DocumentNode scalar_node(Value value, std::string origin);

}  // namespace winnow::config
