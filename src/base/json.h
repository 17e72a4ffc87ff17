// Reads and writes values as JSON. Floats keep every bit and their dot, unlike in SQLite's JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace winnow {

/// Returns valid JSON on one line. NaN becomes null, infinity 1e999, and a stray byte U+FFFD.
/// Stored keys hash this output, so its bytes must never change.
std::string to_json(const Value& value);
std::string to_json(const Table& table);
/// Returns the same JSON, indented for people.
std::string to_indented_json(const Value& value);

/// Also takes NaN and Infinity, as Python writes them, and 1e999. Returns nothing for text that is
/// not JSON or that nests over 100 deep.
std::optional<Value> parse_json(std::string_view text);
/// Returns the line, from 1, at which `parse_json` gives up.
std::size_t json_error_line(std::string_view text);

}  // namespace winnow
