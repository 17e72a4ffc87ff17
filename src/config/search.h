// Reads [search].
#pragma once

#include <optional>

#include "config/document.h"
#include "search/settings.h"

namespace winnow::config {

/// What the search's settings depend on in the rest of the sweep.
struct Aims {
  bool has_objective = false;
  bool ends_at_target = false;
  bool is_wandb_file = false;
};

/// Throws InputError. `params` is there for the places of errors.
search::Settings read_search(const DocumentNode& table, const DocumentNode& params,
                             const space::Space& space, const Aims& aims);

/// A duration above 0. `node` may be null. Throws InputError.
std::optional<Seconds> read_time_limit(const DocumentNode* node);

}  // namespace winnow::config
