// The report as one HTML file, with its scripts and styles inside.
#pragma once

#include <string>

#include "base/value.h"

namespace winnow::html {

std::string make_document(const Table& content);
/// JSON that nothing in it can end a <script> element from.
std::string as_script_data(const Value& value);

}  // namespace winnow::html
