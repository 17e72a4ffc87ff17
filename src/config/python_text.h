// Writes values as a Python program would, except that whole floats become integers.
#pragma once

#include <cstdint>
#include <string>

#include "base/value.h"

namespace winnow::config {

/// JSON and YAML are kept to ASCII, because Python reads files in the locale's encoding.
enum class Dialect : std::uint8_t { kPython, kJson, kYaml };

/// Returns what `repr` or `json.dumps` would, or YAML on one line.
std::string python_literal(const Value& value, Dialect dialect);
/// Returns what `str` would.
std::string python_text(const Value& value);
/// Returns what `str` would, even for a whole float.
std::string python_float(double real);

}  // namespace winnow::config
