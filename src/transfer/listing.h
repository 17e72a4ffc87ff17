// Lists what a folder holds, and what has changed in it. Links are never followed.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/files.h"

namespace winnow::transfer {

/// Each folder comes right before what it holds.
using Listing = std::vector<protocol::Entry>;

/// Returns nothing if the path is missing, or is a device, a socket or a pipe. A link that leads to
/// a place in the folder is made relative, so that it also does in a copy.
std::optional<protocol::Entry> describe(const std::string& folder, const std::string& path);

/// Leaves out the entries for which `skip` holds, with all that they hold. A folder that cannot be
/// read counts as empty, and is named in `problem`.
Listing list(const std::string& folder, std::string& problem,
             const std::function<bool(const protocol::Entry&)>& skip = nullptr);

/// Returns the entries at these ascending positions, with the folders that lead to them.
Listing select(const Listing& all, std::span<const std::int64_t> positions);

/// Returns what turns a copy of `before` into `after`: removals, then what is new or differs.
Listing changes(const Listing& before, const Listing& after);

}  // namespace winnow::transfer
