#include "config/wandb_spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace winnow::config {
namespace {

// Both JSON and YAML are kept to ASCII, since the client reads files in the locale's encoding.
enum class Dialect : std::uint8_t { kPython, kJson, kYaml };

std::string escaped(std::uint32_t code, Dialect dialect) {
  constexpr std::string_view kControls = "\n\r\t\b\f";
  const std::size_t control =
      code < 0x20 ? kControls.find(static_cast<char>(code)) : kControls.size();
  if (control < (dialect == Dialect::kPython ? 3 : kControls.size()))
    return {'\\', std::string_view("nrtbf")[control]};
  if (dialect == Dialect::kPython) return fmt::format("\\x{:02x}", code);
  if (code < 0x10000) return fmt::format("\\u{:04x}", code);
  if (dialect == Dialect::kYaml) return fmt::format("\\U{:08x}", code);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10U), 0xDC00 + (code & 0x3FFU));
}

std::string quoted(std::string_view text, Dialect dialect) {
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  const char mark = dialect != Dialect::kPython || (has('\'') && !has('"')) ? '"' : '\'';
  std::string out(1, mark);
  while (!text.empty()) {
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(bytes.size());
    std::uint32_t code = static_cast<unsigned char>(bytes[0]);
    if (bytes.size() > 1) code &= 0x7FU >> bytes.size();
    for (const char byte : bytes.substr(1))
      code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    if (bytes[0] == mark || bytes[0] == '\\') out += '\\';
    const bool is_plain = (code >= 0x20 && code < 0x7F) ||
                          (dialect == Dialect::kPython && code > 0xA0 && code != 0xAD);
    out += is_plain ? std::string(bytes) : escaped(code, dialect);
  }
  return out + mark;
}

std::string number_text(double real, Dialect dialect) {
  if (std::abs(real) < 1e16 && exact_integer(real))
    return std::to_string(static_cast<std::int64_t>(real));
  if (std::isinf(real) && dialect != Dialect::kPython)
    return std::string(real < 0 ? "-" : "") + (dialect == Dialect::kJson ? "Infinity" : ".inf");
  return dialect == Dialect::kYaml ? format_float(real) : python_float(real);
}

std::string written(const Value& value, Dialect dialect) {
  const bool is_python = dialect == Dialect::kPython;
  std::vector<std::string> items;
  return match(
      value.data(), [&](std::monostate) -> std::string { return is_python ? "None" : "null"; },
      [&](bool flag) -> std::string {
        if (is_python) return flag ? "True" : "False";
        return flag ? "true" : "false";
      },
      [&](std::int64_t integer) { return std::to_string(integer); },
      [&](double real) { return number_text(real, dialect); },
      [&](const std::string& text) { return quoted(text, dialect); },
      [&](const List& list) {
        for (const Value& item : list) items.push_back(written(item, dialect));
        return "[" + join(items, ", ") + "]";
      },
      [&](const Table& table) {
        for (const auto& [name, item] : table)
          items.push_back(quoted(name, dialect) + ": " + written(item, dialect));
        return "{" + join(items, ", ") + "}";
      });
}

std::string_view prefix_of(WandbMacro macro) {
  if (macro == WandbMacro::kNoHyphens) return "";
  if (macro == WandbMacro::kAppendHydra) return "+";
  return macro == WandbMacro::kOverrideHydra ? "++" : "--";
}

}  // namespace

Table group_as_written(const Table& params, const Paths& paths) {
  Table grouped;
  for (const auto& [name, value] : params) {
    const auto path = paths.find(name);
    insert_at(grouped, path != paths.end() ? path->second : std::vector{name}, value);
  }
  return grouped;
}

std::vector<std::string> expand_macro(WandbMacro macro, const Table& grouped,
                                      const std::string& dir) {
  if (macro == WandbMacro::kJson) return {written(grouped, Dialect::kJson)};
  if (macro == WandbMacro::kJsonFile) return {fmt::format("{}/{}", dir, kWandbJsonName)};
  std::vector<std::string> words;
  for (const auto& [name, value] : grouped) {
    const std::string flag = fmt::format("{}{}", prefix_of(macro), name);
    if (macro == WandbMacro::kNoBooleanFlags && value.get<bool>() != nullptr) {
      if (value == Value(true)) words.push_back(flag);
    } else if (macro == WandbMacro::kNoEquals) {
      words.insert(words.end(), {flag, python_text(value)});
    } else {
      words.push_back(flag + "=" + python_text(value));
    }
  }
  return words;
}

std::string wandb_config_file(const Table& grouped) {
  std::string text = "wandb_version: 1\n";
  for (const auto& [name, value] : grouped) {
    text += fmt::format("{}:\n  value: {}\n", quoted(name, Dialect::kYaml),
                        written(value, Dialect::kYaml));
  }
  return text;
}

std::string python_text(const Value& value) {
  const auto* text = value.get<std::string>();
  return text != nullptr ? *text : written(value, Dialect::kPython);
}

std::string python_float(double real) {
  return replace_all(format_float(real), ".0e", "e");
}

}  // namespace winnow::config
