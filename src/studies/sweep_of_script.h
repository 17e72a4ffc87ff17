// Writes the definition of a sweep for an Optuna objective, from the calls in its source.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::studies {

/// `target` is "train.py:objective", or only the file. `python` parses it, and does not run it.
/// Throws InputError.
void describe_script(const std::string& target, const std::string& python,
                     config::DocumentNode& document, std::vector<std::string>& warnings);

}  // namespace winnow::studies
