// What the user asks of a run, apart from the sweep file.
#pragma once

#include <optional>
#include <string>

#include "config/flags.h"
#include "store/resume_plan.h"

namespace winnow::run {

/// A sweep's definition comes from these.
struct Source {
  std::optional<std::string> file;
  std::optional<std::string> pool_file;
  std::optional<std::string> directory;
  config::Flags flags;
};

/// This says what to do with what is already in the sweep directory.
struct Resuming {
  bool retry_failed = false;
  std::optional<store::Accept> accept;
  bool fresh = false;
};

/// It is a sweep's file, directory or database. Nothing means the only one in the current folder.
using SweepName = std::optional<std::string>;

struct Options {
  Source source;
  Resuming resuming;
  bool quiet = false;
  bool detach = false;
  bool events = false;
};

}  // namespace winnow::run
