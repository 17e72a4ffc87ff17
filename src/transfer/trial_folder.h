// The folder in which a trial keeps its files.
#pragma once

#include <string>

#include "protocol/messages.h"

namespace winnow::transfer {

/// Makes it if it is missing. A first attempt finds files only if the record of their trial was
/// lost, as in a power cut. They may be another configuration's checkpoints, so they are moved
/// aside. Throws SystemError.
void prepare_trial_folder(const std::string& folder, AttemptId attempt);

/// Replaces whatever has that name, and follows no link that a node may have left. A file that
/// starts with "#!" is made executable. Throws SystemError.
void place_file(const std::string& folder, const protocol::File& file);

}  // namespace winnow::transfer
