#include "os/kernel_text.h"

#include "base/number.h"
#include "base/text.h"
#include "os/files.h"

namespace winnow::os {

std::string read_trimmed(const std::string& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::optional<std::int64_t> read_integer(const std::string& path) {
  return parse_integer(read_trimmed(path));
}

std::string_view find_word(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(name) && line.find_first_of(" \t") == name.size()) {
      return split(trim(line.substr(name.size())), ' ')[0];
    }
  }
  return {};
}

std::optional<std::int64_t> find_field(std::string_view text, std::string_view name) {
  return parse_integer(find_word(text, name));
}

}  // namespace winnow::os
