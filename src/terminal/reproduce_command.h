// The shell command that runs a trial again by itself.
#pragma once

#include <optional>
#include <string>

#include "base/value.h"

namespace winnow::terminal {

/// Its last attempt, with the variables that can change a result. It gets a new folder, so that it
/// neither resumes from the trial's checkpoints nor overwrites them. Several workers become one.
/// `trial` is as a Reader gives it. Nothing if it has had no attempt.
std::optional<std::string> reproduce(const Value& trial, const std::string& directory);

}  // namespace winnow::terminal
