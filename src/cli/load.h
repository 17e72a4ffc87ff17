// From the command line to a sweep's definition and its directory.
#pragma once

#include <string>

#include "cli/commands.h"
#include "config/sweep.h"
#include "store/layout.h"

namespace winnow::cli {

struct Loaded {
  config::Sweep sweep;
  store::Layout layout;
  std::string base_folder;  // where its relative paths start
  bool is_wandb_file = false;
};

// All of these throw InputError.

config::Surroundings surroundings_of(const Source& source);
/// The sweep file, if there is one, with the pool file and the flags applied. Of a W&B file, which
/// has no pool, nothing is read.
config::Node load_document(const Source& source);
/// The pool file as a document; an empty one without it.
config::Node load_pools(const Source& source);
/// Makes each `pod_template` path start from the file that has it.
void find_templates(const Source& source, std::vector<config::Pool>& pools);
Loaded load(const Source& source);
/// The directory of a sweep that has been run.
store::Layout locate(const SweepName& name);

/// It refers to `loaded`.
store::Intent intent_of(const Loaded& loaded, const Resuming& resuming);
/// The trials that a run would add to those it has; nothing if only time ends the search.
std::optional<std::int64_t> count_new(const config::Sweep& sweep, const Standing& standing);
/// For a sweep whose command would not see its parameters without asking for them.
std::optional<std::string> note_on_placeholders(const config::Sweep& sweep);
/// "48 trials, the whole grid".
std::string describe_search(const config::Sweep& sweep);

}  // namespace winnow::cli
