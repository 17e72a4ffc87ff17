// Prepares the folder in which a trial keeps its files.
#pragma once

#include <string>
#include <string_view>

#include "protocol/messages.h"

namespace winnow::transfer {

/// Files whose names start with this say where in its working folder a trial wrote the others.
inline constexpr std::string_view kRecordPrefix = ".winnow-written-";

/// Makes the folder if it is missing. For an attempt that `starts_over`, what it holds is moved
/// aside. A first attempt finds files only if the record of their trial was lost, as in a power
/// cut, and they may be another configuration's checkpoints. Throws SystemError.
void prepare_trial_folder(const std::string& folder, bool starts_over);

/// Returns when a file in the folder last changed, in nanoseconds by the file system's clock, or 0.
std::int64_t last_change_in(const std::string& folder);

/// Replaces whatever has that name, and follows no link that a node may have left. A file that
/// starts with "#!" is made executable. Throws SystemError.
void place_file(const std::string& folder, const protocol::File& file);

}  // namespace winnow::transfer
