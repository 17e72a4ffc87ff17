// Reads a file of JSON objects, one on each line, in bounded memory.
#pragma once

#include <functional>
#include <string>

#include "base/value.h"

namespace winnow::studies {

/// Returns the next piece of a file, or nothing at its end.
using NextBytes = std::function<std::string()>;

/// Throws InputError if the file cannot be opened.
NextBytes bytes_of_file(const std::string& path);

/// A last line that does not parse is a write in progress, and is skipped. For any other, and for
/// what `visit` throws, it throws InputError with the line's number.
void for_each_object(const NextBytes& next_bytes, const std::function<void(const Value&)>& visit);

}  // namespace winnow::studies
