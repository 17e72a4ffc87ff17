#include "base/toml_text.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace winnow {

// JSON's escapes are a subset of TOML's.
std::string toml_key(std::span<const std::string> parts) {
  std::vector<std::string> written;
  for (const std::string& part : parts) {
    const bool bare = !part.empty() &&
                      std::ranges::all_of(part, [](char c) { return is_word_char(c) || c == '-'; });
    written.push_back(bare ? part : to_json(part));
  }
  return join(written, ".");
}

std::string toml_value(const Value& value) {
  if (value.is_null()) return "{ null = true }";
  if (value.get<std::string>() != nullptr) return to_json(value);
  std::vector<std::string> items;
  for (const Value& item : value.or_empty<List>()) items.push_back(toml_value(item));
  for (const auto& [name, item] : value.or_empty<Table>()) {
    items.push_back(toml_key({&name, 1}) + " = " + toml_value(item));
  }
  if (value.get<List>() != nullptr) return "[" + join(items, ", ") + "]";
  return value.get<Table>() != nullptr ? "{ " + join(items, ", ") + " }" : to_text(value);
}

}  // namespace winnow
