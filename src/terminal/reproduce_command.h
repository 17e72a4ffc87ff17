// This writes the shell command that runs a trial again by itself.
#pragma once

#include <optional>
#include <string>

#include "base/value.h"

namespace winnow::terminal {

/// Repeats the last attempt, with the variables that can change a result. The command gets a new
/// folder, so that it neither resumes from the trial's checkpoints nor overwrites them. Several
/// workers become one. `trial` comes from Reader::trial. Returns nothing if it has had no attempt.
std::optional<std::string> reproduce(const Value& trial, const std::string& directory);

}  // namespace winnow::terminal
