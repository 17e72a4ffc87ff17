// This is the seam for an experiment tracker whose client the trials' scripts use. A tracker adds a
// table to the sweep file, placeholders, variables, and files in each trial's folder.
// wandb_tracker.cpp is the one implementation.
#pragma once

#include <optional>
#include <set>

#include "config/document.h"
#include "config/template.h"
#include "protocol/messages.h"

namespace winnow::config {

using protocol::TrackerSettings;

struct TrackerFile {
  std::string_view name;
  std::string (*content)(const Bindings&);
};

/// Returns the key of the table that turns the tracker on.
std::string_view tracker_key();
/// Returns nothing if the document lacks that table. Throws InputError.
std::optional<TrackerSettings> read_tracker(const DocumentNode& document,
                                            const LoadContext& context);

// A sweep may use these placeholders even if it does not turn the tracker on.
std::span<const Macro> tracker_macros();
std::optional<Placeholder> find_tracker_placeholder(std::string_view name,
                                                    const LoadContext& context);

/// Returns "NAME=value" for each variable that the client needs.
std::vector<std::string> tracker_variables(const Bindings& bindings);
/// Returns the files that the client needs, if it is on, and those that placeholders name.
std::vector<TrackerFile> tracker_files(bool is_on, const std::multiset<Placeholder>& used);

}  // namespace winnow::config
