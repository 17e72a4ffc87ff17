// From the command line to a sweep's definition and its directory.
#pragma once

#include <string>

#include "config/sweep.h"
#include "run/options.h"
#include "store/sweep_paths.h"

namespace winnow::run {

inline constexpr std::string_view kSweepSuffix = ".winnow";

struct LoadedSweep {
  config::Sweep sweep;
  store::SweepPaths paths;
  std::string base_folder;  // where its relative paths start
  bool is_wandb_file = false;
};

/// That of the path as given: a link to a shared sweep file runs where the link is.
std::string folder_of(const std::string& file);

// All of these throw InputError.

config::DocumentNode read_toml(const std::string& path);
config::LoadContext load_context_of(const Source& source);
/// The sweep file, if there is one, with the pool file and the flags applied. Of a W&B file, which
/// has no pool, nothing is read.
config::DocumentNode load_document(const Source& source);
/// The pool file as a document; an empty one without it.
config::DocumentNode load_pools(const Source& source);
/// Makes each `pod_template` path start from the file that has it.
void find_templates(const Source& source, std::vector<config::Pool>& pools);
LoadedSweep load(const Source& source);

/// It refers to `loaded`.
store::ResumeRequest resume_request_of(const LoadedSweep& loaded, const Resuming& resuming);

}  // namespace winnow::run
