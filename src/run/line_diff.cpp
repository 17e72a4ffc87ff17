#include "run/line_diff.h"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "base/secrets.h"
#include "base/text.h"

namespace winnow::run {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::size_t kMostLines = 12;
constexpr std::size_t kLongestLine = 160;
constexpr std::size_t kFurthest = 200;

// Returns how many lines of each to skip, as few as possible, until they agree again.
std::pair<std::size_t, std::size_t> find_agreement(Lines before, Lines after) {
  for (std::size_t total = 1; total < kFurthest; ++total) {
    for (std::size_t removed = 0; removed <= total; ++removed) {
      const std::size_t added = total - removed;
      if (removed < before.size() && added < after.size() && before[removed] == after[added] &&
          (!trim(before[removed]).empty() || removed + 1 == before.size()))
        return {removed, added};
    }
  }
  return {before.size(), after.size()};
}

std::string shown(char sign, std::size_t number, std::string_view line) {
  const std::string text = sets_a_secret(line) ? "(a line with a secret)" : std::string(line);
  return fmt::format("{} {}: {}{}", sign, number, text.substr(0, kLongestLine),
                     text.size() > kLongestLine ? "..." : "");
}

bool is_text(std::string_view bytes) {
  return is_utf8(bytes) && bytes.find('\0') == std::string_view::npos;
}

}  // namespace

std::vector<std::string> diff_lines(std::string_view before, std::string_view after) {
  if (!is_text(before) || !is_text(after)) return {};
  const std::vector<std::string_view> old_lines = split(before, '\n');
  const std::vector<std::string_view> new_lines = split(after, '\n');
  std::vector<std::string> diff;
  std::size_t i = 0;
  std::size_t j = 0;
  while (diff.size() <= kMostLines && (i < old_lines.size() || j < new_lines.size())) {
    if (i < old_lines.size() && j < new_lines.size() && old_lines[i] == new_lines[j]) {
      ++i;
      ++j;
      continue;
    }
    auto [removed, added] =
        find_agreement(Lines(old_lines).subspan(i), Lines(new_lines).subspan(j));
    for (; removed > 0; --removed, ++i) diff.push_back(shown('-', i + 1, old_lines[i]));
    for (; added > 0; --added, ++j) diff.push_back(shown('+', j + 1, new_lines[j]));
  }
  if (diff.size() > kMostLines) {
    diff.resize(kMostLines);
    diff.emplace_back("...");
  }
  return diff;
}

}  // namespace winnow::run
