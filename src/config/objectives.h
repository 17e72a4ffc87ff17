// Reads [objective] and [early_stop].
#pragma once

#include <optional>
#include <vector>

#include "config/document.h"
#include "model/objective.h"
#include "search/early_stop.h"

namespace winnow::config {

// These throw InputError.

std::vector<Objective> read_objectives(std::span<const DocumentNode> tables);
/// `node` may be null.
std::optional<search::EarlyStopSettings> read_early_stop(const DocumentNode* node,
                                                         std::size_t objectives);

/// Writes each one's metric and goal into the document.
void set_objectives(std::span<const Objective> objectives, DocumentNode& document);

}  // namespace winnow::config
