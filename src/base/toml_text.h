// Values and keys as TOML.
#pragma once

#include <span>
#include <string>

#include "base/value.h"

namespace winnow {

/// Joined by dots, each in quotes if it needs them.
std::string toml_key(std::span<const std::string> parts);
/// On one line. Null is `{ null = true }`.
std::string toml_value(const Value& value);

}  // namespace winnow
