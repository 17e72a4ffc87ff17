#include "metrics/marked_values.h"

#include <re2/re2.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "metrics/marks.h"
#include "metrics/value_after.h"

namespace winnow::metrics {
namespace {

constexpr std::size_t kReach = 100;

// Adds the value and returns true if the two are a mark and a number.
bool add(std::string_view mark, std::string_view number, std::vector<MarkedValue>& values) {
  const auto kind = kind_of_word(mark);
  const auto value = kind ? leading_number(number) : std::nullopt;
  if (value) values.push_back({*kind, *value});
  return value.has_value();
}

void add_labelled(std::string_view after, std::vector<MarkedValue>& values) {
  const std::size_t bracket = after.find('(');
  const bool has_label = bracket != std::string_view::npos && bracket + 1 < after.size() &&
                         is_word_char(after[bracket + 1]) && !is_digit(after[bracket + 1]);
  if (!has_label && after.find(" on ") == std::string_view::npos) return;
  static const RE2 kLabelled(
      R"([\s:=,/|;]*(?:and )?([^\s(]+)\s*(?:\(|on (?:the )?)(\w+)(?: set)?\)?)", RE2::Latin1);
  re2::StringPiece rest(after.data(), after.size());
  std::string number;
  std::string mark;
  while (RE2::Consume(&rest, kLabelled, &number, &mark) && add(mark, number, values)) {
  }
}

void add_slashed(std::string_view before, std::string_view after,
                 std::vector<MarkedValue>& values) {
  if (!before.ends_with(' ')) return;
  before.remove_suffix(1);
  const std::string_view marks = before.substr(before.rfind(' ') + 1);
  if (marks.find('/') == std::string_view::npos || is_digit(marks.back())) return;
  const auto numbers =
      split(after.substr(std::min(after.find_first_not_of(" :="), after.size())), '/');
  std::size_t count = 0;
  for (const std::string_view mark : split(marks, '/')) {
    if (count == numbers.size() || !add(mark, numbers[count], values)) return;
    // Other text between two numbers ends the list.
    if (trim(numbers[count++]).find(' ') != std::string_view::npos) return;
  }
}

// The lines of a table may be drawn with characters outside ASCII.
bool is_cell_gap(char c) {
  return c == ' ' || c == '|' || c == '\t' || c == ':' || (c & 0x80) != 0;
}

std::optional<MarkedValue> highest_of(const std::vector<MarkedValue>& values) {
  if (values.size() < 2) return std::nullopt;
  return std::ranges::max(values, {}, &MarkedValue::kind);
}

}  // namespace

std::optional<MarkedValue> highest_of_several(std::string_view before, std::string_view after) {
  before.remove_prefix(before.size() - std::min(before.size(), kReach));
  after = after.substr(0, kReach);
  std::vector<MarkedValue> values;
  add_labelled(after, values);
  if (values.empty()) add_slashed(before, after, values);
  return highest_of(values);
}

void MarkedColumns::read(std::string_view line) {
  // Titles have no digit, but a logger's prefix may.
  const auto digit = std::find_if(line.rbegin(), line.rend(), is_digit);
  const std::string_view tail(digit.base(), line.end());
  if (digit != line.rend() && tail.find(" | ") == std::string_view::npos) return;
  if (!line.empty() && is_blank_or_rule(tail)) return;
  titles_.clear();
  if (tail.size() > 2 * kReach) return;
  for (const std::string_view title : split_words(tail, is_cell_gap)) {
    if ((!titles_.empty() || kind_of_word(title)) && !is_among(title, {"set", "data", "score"}))
      titles_.emplace_back(title);
  }
}

std::optional<MarkedValue> MarkedColumns::highest(std::string_view after) const {
  if (!is_open()) return std::nullopt;
  const auto cells = split_words(after, is_cell_gap);
  std::vector<MarkedValue> values;
  for (std::size_t i = 0; cells.size() == titles_.size() && i < cells.size(); ++i)
    add(titles_[i], cells[i], values);
  return highest_of(values);
}

}  // namespace winnow::metrics
