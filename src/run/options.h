// What the user asks of a run, apart from the sweep file.
#pragma once

#include <optional>
#include <string>

#include "config/flags.h"
#include "store/resume_plan.h"

namespace winnow::run {

/// Where a sweep's definition comes from.
struct Source {
  std::optional<std::string> file;
  std::optional<std::string> pool_file;
  std::optional<std::string> directory;
  config::Flags flags;
};

/// What to do with what is already in the sweep directory.
struct Resuming {
  bool retry_failed = false;
  std::optional<store::Accept> accept;
  bool fresh = false;
};

/// A sweep file, its directory or its database. Nothing for the only one in the current folder.
using SweepName = std::optional<std::string>;

struct Options {
  Source source;
  Resuming resuming;
  bool quiet = false;
};

}  // namespace winnow::run
