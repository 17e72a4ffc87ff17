// Writes values and keys as TOML.
#pragma once

#include <span>
#include <string>

#include "base/value.h"

namespace winnow {

/// Joins the parts with dots, and quotes those that need it.
std::string toml_key(std::span<const std::string> parts);
/// Returns one line. Null is `{ null = true }`.
std::string toml_value(const Value& value);

}  // namespace winnow
