#include "config/arguments.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/number.h"
#include "base/text.h"

namespace winnow::config {
namespace {

bool reads_as_text_in_hydra(std::string_view text) {
  const std::string lower = lowercase(text);
  return !text.empty() && !is_digit(text[0]) && text[0] != '-' && text[0] != '.' &&
         lower != "null" && lower != "true" && lower != "false" && !parse_float(text) &&
         std::ranges::all_of(
             text, [](char c) { return is_word_char(c) || c == '-' || c == '.' || c == '/'; });
}

// Both Hydra's quotes and OmegaConf's interpolations give a backslash a meaning only in a run that
// ends at the thing to be escaped.
std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  std::size_t backslashes = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with(special)) escaped.append(backslashes + 1, '\\');
    backslashes = text[i] == '\\' ? backslashes + 1 : 0;
    escaped += text[i];
  }
  return escaped;
}

std::string hydra_value(const Value& value) {
  std::vector<std::string> items;
  if (const auto* list = value.get<List>()) {
    for (const Value& item : *list) items.push_back(hydra_value(item));
    return "[" + join(items, ",") + "]";
  }
  if (const auto* table = value.get<Table>()) {
    for (const auto& [name, item] : *table) items.push_back(name + ":" + hydra_value(item));
    return "{" + join(items, ",") + "}";
  }
  const auto* text = value.get<std::string>();
  if (text == nullptr || reads_as_text_in_hydra(*text)) return spell(value);
  std::string quoted = escape(escape(*text, "${"), "'");
  const std::size_t trailing = quoted.size() - (quoted.find_last_not_of('\\') + 1);
  return "'" + quoted.append(trailing, '\\') + "'";
}

// Among several items none can be joined to its flag, and argparse takes -1.0e-05 for a flag.
std::string spell_among_others(const Value& item) {
  std::string text = spell(item);
  if (item.get<double>() == nullptr || text[0] != '-' || text.find('e') == std::string::npos)
    return text;
  std::array<char, 400> digits{};
  text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), item.or_empty<double>(),
                                           std::chars_format::fixed)
                                 .ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::vector<std::string> as_flags(const Table& params) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params) {
    if (value.is_null() || value == Value(false)) continue;
    words.push_back("--" + name);
    if (value == Value(true)) continue;
    const List items = value.get<List>() != nullptr ? *value.get<List>() : List{value};
    for (const Value& item : items) {
      std::string text = items.size() == 1 ? spell(item) : spell_among_others(item);
      if (items.size() == 1 && text.starts_with('-')) {
        words.back() += "=" + text;
      } else {
        words.push_back(std::move(text));
      }
    }
  }
  return words;
}

std::vector<std::string> as_args(const Table& params) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params) words.push_back("--" + name + "=" + spell(value));
  return words;
}

std::vector<std::string> as_hydra(const Table& params) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params) words.push_back(name + "=" + hydra_value(value));
  return words;
}

}  // namespace winnow::config
