// Reads the parts of a W&B file, and builds those of a sweep's document with their places.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/text.h"
#include "config/document.h"

namespace winnow::wandb {

inline void put(config::DocumentNode& table, std::string key, config::DocumentNode value) {
  table.set(std::array{std::move(key)}, std::move(value));
}

inline void put(config::DocumentNode& table, std::string key, Value scalar,
                const config::DocumentNode& source) {
  put(table, std::move(key), config::scalar_node(std::move(scalar), source.origin));
}

inline config::DocumentNode list_node(const List& scalars, const config::DocumentNode& source) {
  config::DocumentNode list{.kind = config::DocumentNode::Kind::kArray, .origin = source.origin};
  for (const Value& item : scalars)
    list.children.push_back(config::scalar_node(item, source.origin));
  return list;
}

/// The entry, unless it is missing or left empty.
inline const config::DocumentNode* given(const config::DocumentNode& table, std::string_view key) {
  const config::DocumentNode* entry = table.find(key);
  const bool is_empty = entry == nullptr || (entry->kind == config::DocumentNode::Kind::kScalar &&
                                             entry->scalar.is_null());
  return is_empty ? nullptr : entry;
}

/// For a label, which may look like a number.
inline std::string text_of(const config::DocumentNode& node) {
  return node.scalar.number() ? to_text(node.scalar) : node.text();
}

/// W&B passes over them.
inline void warn_of_unknown_keys(const config::DocumentNode& table,
                                 std::span<const std::string_view> keys,
                                 std::vector<std::string>& warnings) {
  const std::vector<std::string> known(keys.begin(), keys.end());
  for (const config::DocumentNode& entry : table.entries()) {
    if (std::ranges::count(known, entry.key) > 0) continue;
    warnings.push_back(entry.origin + ": unknown key " + quote(entry.key) + " has no effect" +
                       suggest(entry.key, known));
  }
}

}  // namespace winnow::wandb
