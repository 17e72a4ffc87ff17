// Reads the values that one parameter's definition allows.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "space/domain.h"

namespace winnow::config {

// These throw InputError.

/// Reads any TOML value, with { null = true } for null.
Value read_value(const DocumentNode& node);

/// Holds a list as it was written, repeats included.
struct Listed {
  List values;
  std::vector<double> weights;  // This is empty if no weights were given.
};
/// Returns nothing unless the definition is a list or has 'values'.
std::optional<Listed> read_listed(const DocumentNode& definition, const std::string& name);

/// Reads a definition in braces that has a range or a normal distribution.
space::Domain read_range(const DocumentNode& definition, const std::string& name);

}  // namespace winnow::config
