// Reads a Hydra multirun as a sweep: from its command line, or from the app's configuration.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/flags.h"

namespace winnow::hydra {

// Both move the sweeps into the document, and leave in `flags` the command of a single job. For
// `glob`, they ask the app in `folder` for its options. They throw InputError.

/// Does nothing unless the command has `-m` or its like, and an override with several values.
void take_line(config::Flags& flags, const std::string& folder, config::DocumentNode& document);

/// Returns false, and does nothing, unless the YAML file has the key `hydra`. The command's own
/// sweeps come on top of the file's.
bool take_config(std::string_view bytes, const std::string& file_name, config::Flags& flags,
                 const std::string& folder, config::DocumentNode& document);

}  // namespace winnow::hydra
