#include "config/python_text.h"

#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>
#include <cmath>

#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace winnow::config {
namespace {

using boost::locale::conv::utf_to_utf;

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
  for (const char32_t code : utf_to_utf<char32_t>(text.begin(), text.end())) {
    if (code == static_cast<char32_t>(mark) || code == '\\') out += '\\';
    const bool is_plain = (code >= 0x20 && code < 0x7F) ||
                          (dialect == Dialect::kPython && code > 0xA0 && code != 0xAD);
    out += is_plain ? utf_to_utf<char>(std::u32string{code}) : escaped(code, dialect);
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

}  // namespace

std::string python_literal(const Value& value, Dialect dialect) {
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
        for (const Value& item : list) items.push_back(python_literal(item, dialect));
        return "[" + join(items, ", ") + "]";
      },
      [&](const Table& table) {
        for (const auto& [name, item] : table)
          items.push_back(quoted(name, dialect) + ": " + python_literal(item, dialect));
        return "{" + join(items, ", ") + "}";
      });
}

std::string python_text(const Value& value) {
  const auto* text = value.get<std::string>();
  return text != nullptr ? *text : python_literal(value, Dialect::kPython);
}

std::string python_float(double real) {
  return replace_all(format_float(real), ".0e", "e");
}

}  // namespace winnow::config
