#include "os/kernel_text.h"

#include "base/number.h"
#include "base/text.h"
#include "os/files.h"

namespace winnow::os {

std::string read_word(const std::string& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::optional<std::int64_t> read_integer(const std::string& path) {
  return parse_integer(read_word(path));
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

pid_t parse_pid(std::string_view text) {
  return static_cast<pid_t>(parse_integer(text).value_or(0));
}

std::vector<std::string> read_stat(const std::string& pid) {
  const std::string stat = read_word("/proc/" + pid + "/stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= kCaughtSignals) return {};
  return {fields.begin(), fields.end()};
}

}  // namespace winnow::os
