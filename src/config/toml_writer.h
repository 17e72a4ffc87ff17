// Writes a document as the TOML that a person would write for it.
#pragma once

#include <string>

#include "config/document.h"

namespace winnow::config {

/// `parse_toml` reads the text back with the same values and groups, in the same order within a
/// table.
std::string write_toml(const DocumentNode& document);

}  // namespace winnow::config
