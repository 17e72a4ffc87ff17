// This assembles the report as one HTML file, with its scripts and styles inside.
#pragma once

#include <string>

#include "base/value.h"

namespace winnow::html {

std::string make_document(const Table& content);
/// Returns JSON that is safe inside a <script> element, whatever text it holds.
std::string as_script_data(const Value& value);

}  // namespace winnow::html
