// Reads the parts of a W&B file, and builds those of a sweep's document with their places.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "config/document.h"

namespace winnow::wandb {

inline void put(config::DocumentNode& table, std::string key, Value scalar,
                const config::DocumentNode& source) {
  table.set({std::move(key)}, config::scalar_node(std::move(scalar), source.origin));
}

/// Returns the entry, unless it is missing or left empty.
inline const config::DocumentNode* given(const config::DocumentNode& table, std::string_view key) {
  const config::DocumentNode* entry = table.find(key);
  return entry == nullptr || (entry->is_scalar() && entry->scalar.is_null()) ? nullptr : entry;
}

/// Unknown keys are no error, because W&B ignores them.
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
