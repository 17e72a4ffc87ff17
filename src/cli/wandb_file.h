// A W&B sweep file, from the command line to its document and the folder that its trials run in.
#pragma once

#include "cli/commands.h"
#include "config/surroundings.h"
#include "wandb/translate.h"

namespace winnow::cli {

/// Paths start from the current folder, as they do for W&B's agent. Throws InputError.
wandb::Translation translate_file(const Source& source, const config::Surroundings& surroundings);

}  // namespace winnow::cli
