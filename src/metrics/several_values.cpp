#include "metrics/several_values.h"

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

// Returns whether they are a mark and a number.
bool add(std::string_view mark, std::string_view number, std::vector<MarkedValue>& values) {
  const auto kind = kind_of_word(mark);
  const auto value = kind ? whole_number(number) : std::nullopt;
  if (value) values.push_back({*kind, *value});
  return value.has_value();
}

void add_labelled(std::string_view after, std::vector<MarkedValue>& values) {
  const std::size_t bracket = after.find('(');
  if (bracket == std::string_view::npos || bracket + 1 == after.size() ||
      !is_word_char(after[bracket + 1]) || is_digit(after[bracket + 1]))
    return;
  static const RE2 kLabelled(R"([\s:=,/|;]*([^\s(]+)\s*\((\w+)\))", RE2::Latin1);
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

}  // namespace

std::optional<MarkedValue> highest_of_several(std::string_view before, std::string_view after) {
  before.remove_prefix(before.size() - std::min(before.size(), kReach));
  after = after.substr(0, kReach);
  std::vector<MarkedValue> values;
  add_labelled(after, values);
  if (values.empty()) add_slashed(before, after, values);
  if (values.size() < 2) return std::nullopt;
  return std::ranges::max(values, {}, &MarkedValue::kind);
}

}  // namespace winnow::metrics
