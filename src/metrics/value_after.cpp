#include "metrics/value_after.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/number.h"
#include "base/text.h"

namespace winnow::metrics {
namespace {

char at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

inline bool skip(std::string_view& text, std::string_view start) {
  // The first test nearly always decides, and spares a call.
  if (at(text, 0) != start[0] || (start.size() > 1 && !text.starts_with(start))) return false;
  text.remove_prefix(start.size());
  return true;
}

bool skip_spaces(std::string_view& text) {
  const std::size_t before = text.size();
  while (at(text, 0) == ' ' || at(text, 0) == '\t') text.remove_prefix(1);
  return text.size() < before;
}

bool skip_quote(std::string_view& text) {
  return skip(text, "'") || skip(text, "\"") || skip(text, "\\\"");
}

std::string_view word_at(std::string_view text, bool dotted = false) {
  std::size_t end = 0;
  while (is_word_char(at(text, end)) || (dotted && at(text, end) == '.')) ++end;
  return text.substr(0, end);
}

// Skips how libraries wrap a scalar: tensor(0.5), np.float32(0.5), tf.Tensor(0.5, shape=()).
void skip_wrapper(std::string_view& text) {
  const std::string_view call = word_at(text, true);
  if (call.empty() || at(text, call.size()) != '(') return;
  const std::string type = lowercase(call.substr(call.rfind('.') + 1));
  if (type.ends_with("tensor") || type.ends_with("array") || type.starts_with("float") ||
      type.starts_with("int") || type.starts_with("uint") || type == "decimal") {
    text.remove_prefix(call.size() + 1);
  }
}

bool is_unit(std::string_view word) {
  constexpr auto kUnits = std::to_array<std::string_view>(
      {"s", "ms", "us", "ns", "sec", "secs", "it", "MB", "GB", "MiB", "GiB", "dB", "x"});
  return std::ranges::count(kUnits, word) > 0;
}

// Python shows the line of code with a warning: "loss = 1 - dice(a, b)".
bool is_arithmetic(std::string_view after) {
  skip_spaces(after);
  if (skip(after, "×")) return true;
  const char sign = at(after, 0);
  if (sign != '*' && sign != '+' && sign != '-' && sign != '/') return false;
  after.remove_prefix(1);
  skip_spaces(after);
  const std::string_view operand = word_at(after, true);
  if (operand.empty()) return at(after, 0) == '(';
  const bool is_call = at(after, operand.size()) == '(' && !is_digit(operand[0]);
  return (is_call || sign == '*') && after.find_first_of(":=") == std::string_view::npos;
}

// Returns whether what follows a number makes it part of something longer.
bool continues_token(std::string_view after) {
  if (is_word_char(at(after, 0))) return !is_unit(word_at(after));
  if (at(after, 0) == ':') return is_digit(at(after, 1));
  return ((at(after, 0) == '.' || at(after, 0) == '-') && is_word_char(at(after, 1))) ||
         is_arithmetic(after.substr(0, 80));
}

// One comma between digits may be a decimal one. More commas, or a point after them, rule that out.
bool has_thousands(std::string_view digits, bool is_count) {
  const auto groups = split(digits.substr(0, digits.find('.')), ',');
  return (is_count || groups.size() > 2 || digits.find('.') != std::string_view::npos) &&
         std::ranges::count_if(groups[0], is_digit) <= 3 &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](auto group) { return group.size() == 3; });
}

std::optional<FoundNumber> take_number(std::string_view& text, bool is_count) {
  if (at(text, 1) != '-') skip(text, "+");
  FoundNumber found;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), found.value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  std::string_view written(text.begin(), end);
  if (error != std::errc()) found.value = parse_float(written).value_or(0);
  const bool grouped = at(text, written.size()) == ',' && is_digit(at(text, written.size() + 1)) &&
                       written.find_first_not_of("-0123456789") == std::string_view::npos;
  if (grouped) {
    written = text.substr(0, text.find_first_not_of("0123456789,.", 1));
    while (!is_digit(written.back())) written.remove_suffix(1);
    const auto value = has_thousands(written, is_count) ? parse_float(replace_all(written, ",", ""))
                                                        : std::nullopt;
    found = {.value = value.value_or(0), .is_ambiguous = !value};
  }
  text.remove_prefix(written.size());
  if (!std::isfinite(found.value)) skip(text, ".0");  // Padding to a width can give "nan.0".
  return found;
}

// Returns whether the number before this is the end of a name, as in "AP .75: 0.13". In "loss 0.5 =
// 0.3 + 0.2" it is not.
bool is_assigned_to(std::string_view after) {
  skip_spaces(after);
  if (!skip(after, ":") && !skip(after, "=")) return false;
  skip_spaces(after);
  if (!take_number(after, false) || is_word_char(at(after, 0))) return false;
  skip_spaces(after);
  return at(after, 0) != '+';
}

std::optional<double> bracketed_number(std::string_view after) {
  skip(after, "%");
  skip_spaces(after);
  if (!skip(after, "(")) return std::nullopt;
  skip_spaces(after);
  const auto found = take_number(after, false);
  skip(after, "%");
  skip(after, "s");
  return found && !found->is_ambiguous && skip(after, ")") ? std::optional(found->value)
                                                           : std::nullopt;
}

// In "val_loss 0.6 -> 0.5" the first number is the old value.
void follow_arrow(std::string_view after, FoundNumber& found) {
  skip_spaces(after);
  if (!skip(after, "->") && !skip(after, "-->") && !skip(after, "→")) return;
  skip_spaces(after);
  if (const auto next = take_number(after, false);
      next && !next->is_ambiguous && !continues_token(after))
    found.value = next->value;
}

std::optional<FoundNumber> find_after(std::string_view rest, bool is_count) {
  const bool quoted = skip_quote(rest);
  const bool spaced = skip_spaces(rest);
  const bool tight = !spaced && !quoted && at(rest, 0) == ':' && at(rest, 1) != ' ';
  const bool assigned =
      skip(rest, ":") || skip(rest, "=") || (spaced && (skip(rest, "|") || skip(rest, "│")));
  if (!assigned && (quoted || !(spaced || (is_count && at(rest, 0) == '[')))) return std::nullopt;
  skip_spaces(rest);
  bool listed = false;
  if (!is_digit(at(rest, 0))) {
    skip_wrapper(rest);
    listed = (assigned || is_count) && skip(rest, "[");
    if (listed) skip_spaces(rest);
    skip_quote(rest);
  }
  auto found = take_number(rest, is_count);
  if (!found || continues_token(rest) || (listed && !is_count && at(rest, 0) != ']'))
    return std::nullopt;
  // Such a number is the rest of a name, as in "mAP@0.5:0.95".
  if (tight && !is_count && (at(rest, 0) == ':' || at(rest, 0) == '=')) return std::nullopt;
  if (!assigned && !is_count && is_assigned_to(rest)) return std::nullopt;
  found->assigned = assigned;
  found->bracketed = bracketed_number(rest);
  follow_arrow(rest, *found);
  return found;
}

}  // namespace

std::optional<FoundNumber> value_after(std::string_view rest) {
  return find_after(rest, false);
}

std::optional<FoundNumber> count_after(std::string_view rest) {
  // A label in brackets may come first, as in "Epoch(train) [4]".
  if (const std::size_t end = rest.substr(0, 20).find(')');
      rest.starts_with('(') && end != std::string_view::npos) {
    rest.remove_prefix(end + 1);
  }
  return find_after(rest, true);
}

std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  const auto found = take_number(text, false);
  return found && !found->is_ambiguous && !continues_token(text) ? std::optional(found->value)
                                                                 : std::nullopt;
}

}  // namespace winnow::metrics
