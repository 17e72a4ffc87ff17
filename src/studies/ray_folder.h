// Reads the folder of a Ray Tune experiment, by each trial's params.json and result.json.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "studies/study.h"

namespace winnow::studies {

/// Returns nothing if no subfolder is a trial's. Throws InputError.
std::optional<Study> read_ray_folder(const std::string& folder,
                                     std::span<const Objective> objectives);

}  // namespace winnow::studies
