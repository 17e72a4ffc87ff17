// Reads YAML into a document. The library stays behind this header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace winnow::wandb {

/// Takes a file's bytes, as `parse_toml` does. Every map becomes a table in braces, with aliases
/// and merges expanded. Throws InputError with file and line.
config::DocumentNode parse_yaml(std::string_view bytes, const std::string& file_name,
                                std::vector<std::string>& warnings);

}  // namespace winnow::wandb
