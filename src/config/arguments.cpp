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

std::string hydra_value(const Value& value, const Spelling& spelling) {
  std::vector<std::string> items;
  if (const auto* list = value.get<List>()) {
    for (const Value& item : *list) items.push_back(hydra_value(item, spelling));
    return "[" + join(items, ",") + "]";
  }
  if (const auto* table = value.get<Table>()) {
    for (const auto& [name, item] : *table)
      items.push_back(name + ":" + hydra_value(item, spelling));
    return "{" + join(items, ",") + "}";
  }
  const auto* text = value.get<std::string>();
  if (text == nullptr || reads_as_text_in_hydra(*text)) return to_text(value);
  std::string quoted =
      escape(spelling.as_written.contains(*text) ? *text : escape(*text, "${"), "'");
  const std::size_t trailing = quoted.size() - (quoted.find_last_not_of('\\') + 1);
  return "'" + quoted.append(trailing, '\\') + "'";
}

// Among several items none can be joined to its flag, and argparse takes -1.0e-05 for a flag.
std::string list_item_text(const Value& item, std::string text) {
  if (item.get<double>() == nullptr || text[0] != '-' || text.find('e') == std::string::npos)
    return text;
  std::array<char, 400> digits{};
  text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), item.or_empty<double>(),
                                           std::chars_format::fixed)
                                 .ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

const Spelling& spelling_of(const std::string& name, const Spellings& spellings) {
  static const Spelling usual;
  const auto own = spellings.find(name);
  return own != spellings.end() ? own->second : usual;
}

std::string value_text(const Spelling& spelling, const Value& value) {
  const bool* flag = value.get<bool>();
  if (flag != nullptr && spelling.booleans == Booleans::kPython) return *flag ? "True" : "False";
  if (flag != nullptr && spelling.booleans == Booleans::kDigit) return *flag ? "1" : "0";
  std::string text = to_text(value);
  const bool ignores_written = flag != nullptr ? spelling.booleans.has_value() : !value.number();
  const auto as_written =
      ignores_written ? spelling.as_written.end() : spelling.as_written.find(text);
  return as_written != spelling.as_written.end() ? as_written->second : text;
}

void add_flag(const std::string& name, bool on, const Spelling& spelling,
              std::vector<std::string>& words) {
  if (on || spelling.booleans == Booleans::kNegate) words.push_back((on ? "--" : "--no-") + name);
}

}  // namespace

Value to_value(const Spellings& spellings) {
  Table all;
  for (const auto& [name, spelling] : spellings) {
    all.emplace_back(
        name, Table{{"booleans", spelling.booleans ? Value(name_of(*spelling.booleans)) : Value()},
                    {"typed", Table(spelling.as_written.begin(), spelling.as_written.end())}});
  }
  return all;
}

Spellings spellings_from(const Value& stored) {
  Spellings spellings;
  for (const auto& [name, entry] : stored.or_empty<Table>()) {
    Spelling& spelling = spellings[name];
    spelling.booleans = from_name<Booleans>(to_text(entry["booleans"]));
    for (const auto& [usual, as_written] : entry["typed"].or_empty<Table>())
      spelling.as_written[usual] = to_text(as_written);
  }
  return spellings;
}

std::string as_text(const std::string& name, const Value& value, const Spellings& spellings) {
  return value_text(spelling_of(name, spellings), value);
}

std::vector<std::string> as_word(const std::string& name, const Value& value,
                                 const Spellings& spellings) {
  const Spelling& spelling = spelling_of(name, spellings);
  if (value.get<bool>() == nullptr || !spelling.is_flag()) return {value_text(spelling, value)};
  std::vector<std::string> words;
  add_flag(name, value == true, spelling, words);
  return words;
}

std::vector<std::string> as_flags(const Table& params, const Spellings& spellings) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params) {
    if (value.is_null()) continue;
    const Spelling& spelling = spelling_of(name, spellings);
    if (value.get<bool>() != nullptr &&
        (spelling.booleans ? spelling.is_flag() : !spelling.as_written.contains(to_text(value)))) {
      add_flag(name, value == true, spelling, words);
      continue;
    }
    words.push_back("--" + name);
    const List items = value.get<List>() != nullptr ? *value.get<List>() : List{value};
    for (const Value& item : items) {
      std::string text = value_text(spelling, item);
      if (items.size() == 1 && text.starts_with('-')) {
        words.back() += "=" + text;
      } else {
        words.push_back(list_item_text(item, std::move(text)));
      }
    }
  }
  return words;
}

std::vector<std::string> as_args(const Table& params, const Spellings& spellings) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params) {
    const Spelling& spelling = spelling_of(name, spellings);
    if (value.get<bool>() != nullptr && spelling.is_flag()) {
      add_flag(name, value == true, spelling, words);
    } else {
      words.push_back("--" + name + "=" + value_text(spelling, value));
    }
  }
  return words;
}

std::vector<std::string> as_hydra(const Table& params, const Spellings& spellings) {
  std::vector<std::string> words;
  for (const auto& [name, value] : params)
    words.push_back(name + "=" +
                    (value.number() ? as_text(name, value, spellings)
                                    : hydra_value(value, spelling_of(name, spellings))));
  return words;
}

}  // namespace winnow::config
