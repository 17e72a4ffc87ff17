// Loads the sweep that the command line names, and finds its directory.
#pragma once

#include <string>

#include "config/sweep.h"
#include "run/options.h"
#include "store/sweep_paths.h"
#include "wandb/translate.h"

namespace winnow::run {

inline constexpr std::string_view kSweepSuffix = ".winnow";

struct LoadedSweep {
  config::Sweep sweep;
  store::SweepPaths paths;
  std::string base_folder;  // The sweep's relative paths start here.
  bool is_wandb_file = false;
  std::vector<std::string> definition_files{};  // These are the sweep, pool and pod files.
  std::string pool_folder{};
};

/// Does not follow links, so a link to a shared sweep file runs where the link is.
std::string folder_of(const std::string& file);
std::string default_directory(const std::string& file, const std::string& name);

// All of these throw InputError.

config::DocumentNode read_toml(const std::string& path);
config::LoadContext load_context_of(const Source& source);
/// Returns the sweep file, if there is one, with the pool file and the flags applied. A W&B file is
/// not read, because it has no pool.
config::DocumentNode load_document(const Source& source);
/// Applies the pool file and the flags.
void apply_source(const Source& source, config::DocumentNode& document);
/// Translates a W&B file. Its paths start from the current folder, as they do for W&B's agent.
wandb::Translation translate_file(const Source& source, const config::LoadContext& context);
/// Returns the W&B file's own folder if its program is only there, and otherwise "".
std::string folder_of_program(const Source& source, const wandb::Translation& translation);
/// Returns the folder of the file that has the pools.
std::string pool_folder_of(const Source& source);
/// Makes each `pod_template` path start from that folder.
void find_templates(const std::string& folder, std::vector<config::Pool>& pools);
LoadedSweep load(const Source& source);
/// Returns the sweep with the pool file and the flags applied.
LoadedSweep amend(const LoadedSweep& loaded, const Source& source);

/// The request refers to `loaded`, which must outlive it.
store::ResumeRequest resume_request_of(const LoadedSweep& loaded, const Resuming& resuming);
/// Makes both stand for the race that `search.confirm` asks for, which has no budget or target.
void turn_into_race(config::Sweep& sweep, store::ResumeRequest& request);
/// Makes both stand for a run of only what `winnow add` has queued, after the search has ended.
void keep_only_additions(config::Sweep& sweep, store::ResumeRequest& request);

}  // namespace winnow::run
