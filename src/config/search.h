// Reads [search].
#pragma once

#include <optional>

#include "config/document.h"
#include "search/early_stop.h"
#include "search/settings.h"
#include "space/addition.h"

namespace winnow::config {

/// Holds what the search's settings depend on in the rest of the sweep.
struct SearchContext {
  bool ends_at_target = false;
  std::string foreign_budget_key;  // See LoadContext.
  std::size_t objectives = 0;
  std::optional<search::Rule> early_stop{};
};

/// Throws InputError, which may point into `params`.
search::Settings read_search(const DocumentNode& table, const DocumentNode& params,
                             const space::Space& space, const SearchContext& context);

/// Reads the NAME=VALUE words of `winnow add`. Throws InputError.
space::Addition read_addition(std::span<const std::string> words, const space::Space& space);

/// Reads a duration above 0. `node` may be null. Throws InputError.
std::optional<Seconds> read_time_limit(const DocumentNode* node);

}  // namespace winnow::config
