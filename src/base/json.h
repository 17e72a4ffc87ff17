// Values as JSON. Floats keep every bit and keep their dot, which SQLite's functions do not.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace winnow {

/// Always valid JSON, on one line. NaN becomes null, infinity 1e999, a stray byte U+FFFD.
std::string to_json(const Value& value);
std::string to_json(const Table& table);
/// The same, indented for people.
std::string to_indented_json(const Value& value);

/// Also takes NaN and Infinity, as Python writes them, and 1e999. Nothing for text that is not
/// JSON or that nests over 100 deep.
std::optional<Value> parse_json(std::string_view text);

}  // namespace winnow
