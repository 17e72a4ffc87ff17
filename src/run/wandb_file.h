// A W&B sweep file, from the command line to its document and the folder that its trials run in.
#pragma once

#include "config/load_context.h"
#include "run/options.h"
#include "wandb/translate.h"

namespace winnow::run {

/// Paths start from the current folder, as they do for W&B's agent. Throws InputError.
wandb::Translation translate_file(const Source& source, const config::LoadContext& context);

}  // namespace winnow::run
